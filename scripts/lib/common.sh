# shellcheck shell=bash
# Shared by the scripts: installing what is missing, and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

as_root() {
  if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

# Installs the Debian packages named in scripts/packages/LIST.txt that are missing.
install_packages() {
  local list package packages=()
  for list in "$@"; do
    while read -r package _; do
      [[ -z $package || $package == \#* ]] || packages+=("$package")
    done <"$root/scripts/packages/$list.txt"
  done
  install_missing "${packages[@]}"
}

# install_missing PACKAGE... installs those of the Debian packages that are missing.
install_missing() {
  if ! command -v dpkg-query >/dev/null; then
    echo "Not a Debian system: install the equivalents of scripts/packages/ yourself." >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing: ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2

  # Debian starts a server as it installs it, and memcached would take our port. The tests start
  # their own copies, so stop the services that this call has just added.
  [[ -d /run/systemd/system ]] || return 0
  for package in "${missing[@]}"; do
    if systemctl is-enabled --quiet "$package.service" 2>/dev/null; then
      as_root systemctl disable --now "$package.service" >&2
    fi
  done
}

# install_node_packages PACKAGE_JSON FOLDER installs into FOLDER/node_modules, unless that is done.
install_node_packages() {
  cmp -s "$1" "$2/node_modules/.installed" && return
  # Other builds of Node.js include npm, and conflict with Debian's package of it.
  command -v npm >/dev/null || install_missing npm
  echo "Installing: the npm packages of $1" >&2
  mkdir -p "$2"
  [[ $1 -ef $2/package.json ]] || cp "$1" "$2/package.json"
  npm install --prefix "$2" --ignore-scripts --no-package-lock --no-audit --no-fund \
    --no-update-notifier --loglevel error >&2
  cp "$1" "$2/node_modules/.installed"
}

# Installs the tools of the Node.js package, and compiles it.
build_node_client() {
  install_node_packages "$root/clients/node/package.json" "$root/clients/node"
  npm run --silent --prefix "$root/clients/node" build >&2
}

# install_newest_clients FOLDER installs what Debian lacks or has too old, and exports its place.
install_newest_clients() {
  echo "Installing: Django 6, redis-py 7 and Node.js 22 from conda-forge" >&2
  micromamba create -q -y -p "$1" -c conda-forge \
    python=3.13 django=6 django-redis=6 redis-py=7 nodejs=22 >&2
  install_node_packages "$root/tests/e2e/redis_clients/newest/package.json" "$root/build/node-newest"
  export LEASEHOLD_NEWEST_CLIENTS=$1/bin
}

# build PRESET [TARGET...] writes its progress to standard error.
build() {
  local preset=$1
  shift
  if [[ $root/CMakePresets.json -nt $root/build/$preset/configured ]]; then
    cmake -S "$root" --preset "$preset" --log-level=WARNING >&2
    touch "$root/build/$preset/configured"
  fi
  cmake --build "$root/build/$preset" --parallel "$(nproc)" ${1:+--target "$@"} >&2
}

# build_fuzzers [TARGET...] does likewise for fuzz/, which is a project of its own.
build_fuzzers() {
  cmake -S "$root/fuzz" -B "$root/build/fuzz" -DCMAKE_CXX_COMPILER=clang++-19 --log-level=WARNING >&2
  cmake --build "$root/build/fuzz" --parallel "$(nproc)" ${1:+--target "$@"} >&2
}
