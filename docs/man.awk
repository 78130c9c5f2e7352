# Prepares a page of the manual for go-md2man. A terminal has no links, and is too narrow for tables.
NR == 1 {
  printf "%s %s \"\" fabric-check\n===\n\n# NAME\n%s - %s\n\n# DESCRIPTION\n", name, section, name, purpose
  next
}

# With one more space, a line of an example that starts with a dot is no request to troff.
/^    / { print " " $0; next }

{
  while (match($0, /\[[^][]*\]\([^)]*\)/)) {
    split(substr($0, RSTART + 1, RLENGTH - 2), link, /\]\(|#/)
    $0 = substr($0, 1, RSTART - 1) link[1] (link[2] ~ /^[a-z]+\.md$/ && link[2] != link[1] ? " (" link[2] ")" : "") \
      substr($0, RSTART + RLENGTH)
  }
}

# A row becomes a term and its definition. Beyond two columns, each cell gets its heading.
/^\|/ {
  gsub(/\\\|/, "\001")
  count = split($0, cell, / *\| */) - 1
  if (!in_table++) for (i = 3; i <= count; i++) heading[i] = count > 3 && cell[i] != "Meaning" ? cell[i] ": " : ""
  if (in_table <= 2) next
  row = cell[2] "\n:"
  for (i = 3; i <= count; i++) row = row " " heading[i] cell[i] (cell[i] ~ /[.?]$/ ? "" : ".")
  gsub(/\001/, "|", row)
  print row "\n"
  next
}

{
  in_table = 0
  if (sub(/^##/, "#")) $0 = toupper($0)
  print
}

END {
  print "\n# SEE ALSO\n**fabric-check**(1), **fabric-check.conf**(5), **fabric_check**(8), **srun**(1), and the"
  print "Markdown pages in share/doc/fabric-check."
}
