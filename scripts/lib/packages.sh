# shellcheck shell=bash disable=SC2034
# The Debian packages that each script needs, and how they are installed.

build_packages=(
    build-essential cmake ninja-build pkg-config clang lld bpftool nodejs npm ca-certificates
    libbpf-dev libelf-dev libdw-dev libdebuginfod-dev libiberty-dev liblzma-dev zlib1g-dev
    libzstd-dev libxxhash-dev libsqlite3-dev libglib2.0-dev libmicrohttpd-dev libyajl-dev
    libzydis-dev libpfm4-dev libprotobuf-c-dev protobuf-c-compiler
    libvulkan-dev glslang-tools python3
)
test_packages=(
    git file patchelf clang-format clang-tidy shellcheck flake8 mypy python3-pytest python3-pytest-xdist
    libcmocka-dev protobuf-compiler libc++abi1 gcc-multilib systemtap-sdt-dev
    mold dwz debuginfod libc6-dbg linux-perf sqlite3 xz-utils sudo libcap2-bin acl util-linux
    strace time fio liburing-dev libjemalloc2 libmimalloc-dev musl-tools
    gdb valgrind chromium fonts-dejavu-core
    mesa-vulkan-drivers vulkan-validationlayers libegl-dev libgl-dev libgl1-mesa-dri
    libluajit-5.1-dev libunwind8 mono-runtime mono-mcs
)
real_packages=(
    python3-pytest python3-pytest-xdist iproute2 util-linux xvfb libgl1 libgl1-mesa-dri
    mesa-vulkan-drivers love vulkan-tools redis-server redis-tools libboost-context-dev
    glmark2-x11 glmark2-es2-x11 libtbb-dev
    luajit lua5.1 lua5.3 lua5.4 liblua5.4-dev mono-runtime mono-mcs default-jdk-headless
    wine wine64 gcc-mingw-w64-x86-64-win32 llvm llvm-19
    golang-go nginx-light libegl1 libegl-mesa0
)
fuzz_packages=(libclang-rt-dev libcmocka-dev)
bench_packages=(
    wine wine64 gcc-mingw-w64-x86-64-win32
    python3 strace heaptrack linux-perf uftrace sqlite3 iproute2 util-linux chromium fonts-dejavu-core
    mesa-vulkan-drivers valgrind time clang gnugo libgoogle-perftools4
    luajit lua5.4 mono-runtime mono-mcs default-jdk-headless
    coz-profiler pigz xz-utils
)

is_installed() {
    case $1 in
    # Node is often installed from elsewhere, in a form that conflicts with Debian's packages.
    nodejs) command -v node >/dev/null ;;
    npm) command -v npm >/dev/null ;;
    *) [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]] ;;
    esac
}

install_missing() {
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt, so these or their like must be installed already: $*" >&2
        return
    fi
    local missing=() as_root=() package
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update --quiet >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install --quiet --yes --no-install-recommends "${missing[@]}" >&2
}

# add_from_conda PACKAGE PROGRAM: for what Debian lacks. Installs conda-forge's package under
# build/conda, and puts its program on the PATH. Without micromamba, what needs it is skipped.
add_from_conda() {
    local prefix=$PWD/build/conda/${1/=/} links=$PWD/build/conda/bin
    command -v micromamba >/dev/null || return 0
    [[ -x $prefix/$2 ]] || micromamba create -qy -p "$prefix" -c conda-forge "$1" >&2 || return 0
    mkdir -p "$links"
    ln -sf "$prefix/$2" "$links"
    PATH=$links:${PATH#"$links":}
}
