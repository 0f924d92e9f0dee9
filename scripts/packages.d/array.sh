# shellcheck shell=bash
# Packages for antenna arrays; packages.sh reads this once for each group.
if [ "${group:?}" = test ]; then
  module python3-h5py h5py
fi
