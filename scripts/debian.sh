#!/usr/bin/env bash
# What the scripts that use Debian's packages share. Source it.

# need_apt PROGRAM... ends the script where there is no apt-get, and says what to install by hand.
need_apt() {
  command -v apt-get >/dev/null && return
  echo "${0##*/}: this is not Debian; put these on PATH yourself: $*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "${0##*/}: run this as root first: $*" >&2
    exit 1
  fi
}

# apt_get asks no question, and waits while another apt has the lock.
apt_get() { as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"; }

# apt_download fetches packages into the working directory, as the caller.
apt_download() { apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@"; }
