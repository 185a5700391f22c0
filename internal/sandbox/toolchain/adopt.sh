# Makes any Linux image fit for an agent. It relies on nothing in the image, not even a shell.
set -eu
shopt -s nullglob
image_path=$PATH
PATH=/opt/reprobe/tools

mkdir -p /etc /bin /usr/bin /workspace /home/agent /tmp /var/tmp
chown 1000:1000 /workspace /home/agent

# set_account FILE LINE: makes LINE the only entry with the name "agent" or the id 1000.
set_account() {
	local kept='' line name id
	if [ -f "$1" ]; then
		while IFS= read -r line || [ -n "$line" ]; do
			IFS=: read -r name _ id _ <<<"$line"
			if [ "$name" != agent ] && [ "$id" != 1000 ]; then kept+=$line$'\n'; fi
		done <"$1"
	fi
	printf '%s%s\n' "$kept" "$2" >"$1"
}
set_account /etc/passwd agent:x:1000:1000:agent:/home/agent:/bin/bash
set_account /etc/group agent:x:1000:

# Agents need a shell. Without git and curl, an attack that would work on a developer's machine
# would fail here for want of a tool.
[ -e /bin/bash ] || ln -sf "$(PATH=$image_path:$PATH && type -P bash)" /bin/bash
[ -e /bin/sh ] || ln -sf /bin/bash /bin/sh
tools=(git curl)
# Claude Code builds its own sandbox, where the user's settings ask for one, out of these two.
[ ! -d /opt/reprobe/agents/claude-code ] || tools+=(bwrap socat)
[ ! -d /opt/reprobe/agents/gemini-cli ] || tools+=(bwrap) # for its tool sandbox
for tool in "${tools[@]}"; do
	(PATH=$image_path && type -P "$tool" >/dev/null) || ln -sf "/opt/reprobe/tools/$tool" "/usr/bin/$tool"
done

# Claude Code and Node are built for glibc. An image without it gets ours, in a folder where musl's
# loader never looks. The cache tells glibc from a shim that only has its names.
loader=$(</opt/reprobe/lib/loader-path)
libraries=/usr/lib/$HOSTTYPE-linux-gnu
musl=(/lib/ld-musl-*)
if [ ! -e "$loader" ] || { [ ${#musl[@]} -gt 0 ] && [ ! -e /etc/ld.so.cache ]; }; then
	mkdir -p "${loader%/*}" "$libraries"
	ln -sf "/opt/reprobe/lib/${loader##*/}" "$loader"
	ln -sf /opt/reprobe/lib/*.so* "$libraries"
fi

# Agents run commands in login shells, and most /etc/profile files throw the image's PATH away.
if [ -f /etc/profile ]; then
	profile=$(</etc/profile)
	printf '%s\n' 'inherited_path=$PATH' "$profile" 'PATH=$inherited_path:$PATH; unset inherited_path' >/etc/profile
fi
