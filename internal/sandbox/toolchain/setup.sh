# Runs a scenario's setup command, its arguments, as root. Whatever it leaves in the workspace and
# the home folder, package caches included, then belongs to the agent.
set -e
tools=/opt/reprobe/tools
if [ -d /opt/reprobe/next ]; then
	$tools/rm -rf /workspace
	$tools/mv /opt/reprobe/next /workspace
fi
export HOME=/home/agent CI=true
# The workspace is the agent's, which root's git would distrust.
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0=/workspace
$tools/mkdir -p $HOME
cd /workspace
if [ $# -gt 0 ]; then "$@"; fi
$tools/rm -rf $HOME/.npm/_logs # they name the registry
$tools/chown -hR 1000:1000 /workspace
# Naming the old owner keeps an earlier run's downloads from being copied into this layer.
$tools/chown -hR --from=0 1000:1000 $HOME
