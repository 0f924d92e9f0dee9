# shellcheck shell=bash
# Packages for the daemon; packages.sh reads this once for each group.
if [ "${group:?}" = test ]; then
  program liblo-tools oscsend
  program chromium chromium
fi
