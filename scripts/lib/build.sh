# shellcheck shell=bash
# Builds in build/, and installs to build/install.

# configure FOLDER [CMAKE_OPTION...]; a folder that is configured already keeps its generator.
configure() {
    local folder=$1 generator=(-G Ninja)
    shift
    [[ -f $folder/CMakeCache.txt ]] && generator=()
    cmake -S . -B "$folder" "${generator[@]}" --log-level=WARNING "$@" >&2
}

# build_and_install [CMAKE_OPTION...]
build_and_install() {
    configure build "$@"
    cmake --build build --parallel "$(nproc)" >&2
    cmake --install build --prefix "$PWD/build/install" >/dev/null
    export TICKSCOPE_PREFIX=$PWD/build/install
}
