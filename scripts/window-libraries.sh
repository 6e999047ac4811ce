#!/bin/sh
# Install the system libraries that a Qt window needs on Linux, or print the command that does.
# "test" adds a virtual screen; "demo" needs nothing where there is no screen.
set -eu

[ "$(uname)" = Linux ] || exit 0

packages="libgl1 libgl1-mesa-dri libglx-mesa0 libegl1 libglib2.0-0 libdbus-1-3 libfontconfig1
fonts-dejavu-core libx11-xcb1 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0
libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xfixes0 libxcb-xkb1"
if [ "$1" = test ]; then
    packages="$packages xvfb xauth"
elif [ -z "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ]; then
    exit 0
fi

if ! command -v apt-get >/dev/null; then
    echo "If no window opens, install your system's equivalents of:" $packages >&2
    exit 0
fi

# Newer releases rename some packages, and list the old name as provided.
installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Provides}\n' |
    grep '^installed' | tr ' ,' '\n\n')
missing=
for package in $packages; do
    echo "$installed" | grep -qxF "$package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root="sudo -n"
[ "$(id -u)" != 0 ] || as_root=
install="apt-get install --yes --no-install-recommends$missing"
if $as_root true 2>/dev/null; then
    echo "Installing the libraries for a window:$missing"
    $as_root apt-get update -qq || true
    $as_root env DEBIAN_FRONTEND=noninteractive $install -qq >/dev/null && exit 0
fi
echo "A window needs libraries that are missing. Install them with:" >&2
echo "    sudo apt-get update && sudo $install" >&2
# The demo can write files instead, but Qt would abort the tests.
[ "$1" = demo ]
