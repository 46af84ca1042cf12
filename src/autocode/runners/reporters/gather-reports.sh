# Runs the command in $1, then keeps the JUnit reports that Maven or Gradle wrote meanwhile: the checkout will be gone.
began=$AUTOCODE_GATHERED/began
: >"$began"
bash -c "$1"
code=$? count=0
while IFS= read -r -d '' report; do
  cp "$report" "$AUTOCODE_GATHERED/jvm-$((count += 1)).xml"
done < <(find "$AUTOCODE_ROOT" \( -name .git -o -name node_modules -o -name test-classes \) -prune -o \
  -type f -name 'TEST-*.xml' -newer "$began" \( -path '*-reports/*' -o -path '*/test-results/*' \) \
  ! -path '*/junitreports/*' -print0 2>/dev/null)
exit $code
