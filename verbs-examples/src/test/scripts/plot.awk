# Draws lines of "series <tab> bytes <tab> value" as SVG, on logarithmic axes. Takes -v title=... -v unit=...

function log10(v) { return log(v) / log(10) }
function floor(v) { return v < int(v) ? int(v) - 1 : int(v) }
function x(bytes) { return LEFT + (RIGHT - LEFT) * log(bytes / smallest) / log(largest / smallest) }
function y(value) { return BOTTOM - (BOTTOM - TOP) * (log10(value) - low) / (high - low) }
function bytes_label(n) { return n >= 1048576 ? n / 1048576 " MiB" : n >= 1024 ? n / 1024 " KiB" : n " B" }

function text(at_x, at_y, anchor, words, more) {
  printf "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\"%s>%s</text>\n", at_x, at_y, anchor, more, words
}

function line(x1, y1, x2, y2, style) {
  printf "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" %s/>\n", x1, y1, x2, y2, style
}

function axes(    decade, i) {
  for (decade = low; decade <= high; decade++) {
    line(LEFT, y(10 ^ decade), RIGHT, y(10 ^ decade), GRID)
    text(LEFT - 8, y(10 ^ decade) + 4, "end", 10 ^ decade)
  }
  for (i = 1; i <= count[names[1]]; i++) {
    line(x(size[names[1], i]), TOP, x(size[names[1], i]), BOTTOM, GRID)
    text(x(size[names[1], i]), BOTTOM + 18, "middle", bytes_label(size[names[1], i]))
  }
  text((LEFT + RIGHT) / 2, 26, "middle", title, " font-size=\"16\"")
  text((LEFT + RIGHT) / 2, BOTTOM + 42, "middle", "message size")
  text(-(TOP + BOTTOM) / 2, 18, "middle", unit, " transform=\"rotate(-90)\"")
}

function draw(n,    name, style, points, i) {
  name = names[n]
  style = "stroke=\"" COLORS[n] "\" stroke-width=\"2\"" (name ~ /^ucx/ ? " stroke-dasharray=\"6 4\"" : "")
  for (i = 1; i <= count[name]; i++) {
    points = points sprintf(" %.1f,%.1f", x(size[name, i]), y(value[name, i]))
    printf "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" fill=\"%s\"/>\n", x(size[name, i]), y(value[name, i]), COLORS[n]
  }
  printf "<polyline points=\"%s\" fill=\"none\" %s/>\n", substr(points, 2), style
  line(RIGHT + 16, TOP + 22 * n - 14, RIGHT + 46, TOP + 22 * n - 14, style)
  text(RIGHT + 52, TOP + 22 * n - 10, "start", name)
}

BEGIN {
  FS = "\t"
  LEFT = 80; RIGHT = 700; TOP = 44; BOTTOM = 400
  GRID = "stroke=\"#ddd\""
  split("#0072b2 #009e73 #d55e00 #555555 #cc79a7", COLORS, " ")
}

{
  if (!($1 in count)) names[++series] = $1
  size[$1, ++count[$1]] = $2
  value[$1, count[$1]] = $3
  if (NR == 1 || $2 < smallest) smallest = $2
  if (NR == 1 || $2 > largest) largest = $2
  if (NR == 1 || floor(log10($3)) < low) low = floor(log10($3))
  if (NR == 1 || floor(log10($3)) + 1 > high) high = floor(log10($3)) + 1
}

END {
  print "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 820 456\" font-family=\"sans-serif\" font-size=\"12\">"
  print "<title>" title "</title>\n<rect width=\"820\" height=\"456\" fill=\"white\"/>"
  axes()
  for (n = 1; n <= series; n++) draw(n)
  print "</svg>"
}
