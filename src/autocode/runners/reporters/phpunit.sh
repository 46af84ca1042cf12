# Read by the stand-ins for `php` and `phpunit`. It asks PHPUnit for a JUnit report, and keeps it from stopping early.
case "${AUTOCODE_NESTED+nested} $* " in
  nested* | *" --log-junit"* | *" --list-"* | *" --version "* | *" --help "*) return ;;
esac

# PHPUnit's own name is among the arguments when `php` is the program.
words=("$real" "$@") program=() options=() settings=.
for at in "${!words[@]}"; do
  case "${words[at]##*/}" in phpunit | phpunit.phar) program=("${words[@]:0:at+1}") && break ;; esac
done
[ ${#program[@]} -gt 0 ] || return

for ((at += 1; at < ${#words[@]}; at++)); do
  case "${words[at]}" in
    --stop-on-*) continue ;;
    -c | --configuration) settings=${words[at + 1]} ;;
    --configuration=*) settings=${words[at]#*=} ;;
    --no-configuration) settings= ;;
  esac
  options+=("${words[at]}")
done
for name in phpunit.xml phpunit.dist.xml phpunit.xml.dist; do
  [ -n "$settings" ] && [ -f "$settings/$name" ] && settings=$settings/$name
done

# No option undoes `stopOnFailure`, so PHPUnit gets a copy of its settings. Their paths are relative to their folder.
stops="stopOn[A-Za-z]* *= *[\"']true[\"']" copy=$settings.$$.xml
if [ -f "$settings" ] && grep -q "$stops" "$settings" && sed "s/$stops//g" "$settings" >"$copy"; then
  trap 'rm -f "$copy"' EXIT
  options+=(--configuration "$copy")
fi

report=$AUTOCODE_GATHERED/phpunit-$$.xml
AUTOCODE_NESTED=1 "${program[@]}" --log-junit "$report" "${options[@]}"
code=$?
if [ -n "${AUTOCODE_KEEP_GOING-}" ] && [ $code -le 2 ] && grep -Eqs '<(failure|error)[ >]' "$report"; then
  grep -q '<warning[ >]' "$report" || code=0
fi
exit $code
