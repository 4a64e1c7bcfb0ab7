#!/bin/sh
# Installs the packages for linting and testing, unless they match the lock file already.
set -eu
if ! cmp -s package-lock.json node_modules/.installed; then
    npm ci --include=dev --ignore-scripts --prefer-offline --loglevel=error
    cp package-lock.json node_modules/.installed
fi
