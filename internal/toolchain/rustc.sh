#!/bin/sh
# Cargo runs this in place of rustc while a worktree is made ready. A downloaded crate's outputs are copied from ./built
# if they came from the same inputs, and otherwise compiled and put there. None of the project's code is compiled.
here=${0%/*} unit='' out='' crate='' externs='' previous=''
root=${here%/*}
for arg; do
	case $previous=$arg in
	--out-dir=*) out=$arg ;;
	--crate-name=*) crate=$arg ;;
	-C=extra-filename=*) unit=${arg#*=} ;;
	--extern=*=*) arg=${arg##*-} externs="$externs -${arg%%.*}" ;;
	esac
	previous=$arg
done
if [ -z "$unit" ] || [ -z "$out" ]; then exec "$@"; fi # a query, or a build script's probe

case $CARGO_MANIFEST_DIR in
"$CARGO_HOME"/*) ;;
*)
	# Cargo takes no unit for fresh that lacks its .d file. It does need a build script to run.
	case $crate in build_script_*) echo '#!/bin/sh' >"$out/$crate$unit" && chmod +x "$out/$crate$unit" ;; esac
	exit
	;;
esac

built=$here/built/$unit sources=$out/$crate$unit.d
neutral() { LC_ALL=C sed "s|$CARGO_HOME|@home@|g; s|$TROUPE_TARGET|@target@|g; s|$root|@root@|g"; }
own() { LC_ALL=C sed "s|@home@|$CARGO_HOME|g; s|@target@|$TROUPE_TARGET|g; s|@root@|$root|g"; }
digest() {
	{
		printf '%s\n' "$@"
		sed -n 's/\\ / /g; s/:$//p' "$sources" | tr '\n' '\0' | xargs -0 cat
		[ -z "$OUT_DIR" ] || cat "$OUT_DIR/../output"
	} | neutral | git -C / hash-object --stdin
}
copy() {
	# A crate fits only the very dependencies that it was compiled against.
	for extern in $externs; do [ -e "$here/copied$extern" ] || return; done
	[ -s "$built/digest" ] && own <"$built/sources" >"$sources" && [ "$(digest "$@")" = "$(cat "$built/digest")" ] &&
		cp "$built"/outputs/* "$out" && : >"$here/copied$unit"
}
keep() {
	mkdir -p "$built/outputs" && cp "$out"/*"$unit"* "$built/outputs" && rm "$built/outputs/$crate$unit.d" || return
	# An output that names this worktree would lead another worker here.
	LC_ALL=C grep -rqF -e "$CARGO_HOME" -e "$TROUPE_TARGET" -e "$root" "$built/outputs"
	[ $? = 1 ] && neutral <"$sources" >"$built/sources" && digest "$@" >"$built/digest"
}

# Cargo would show the worker whatever these print.
copy "$@" 2>/dev/null && exit
"$@" --remap-path-prefix "$TROUPE_TARGET=target" --remap-path-prefix "$CARGO_HOME=\$CARGO_HOME" || exit
[ -e "$built" ] || keep "$@" 2>/dev/null || rm -rf "$built"
exit 0
