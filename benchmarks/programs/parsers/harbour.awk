# Sums up a harbour's log by flag and by cargo.
function heaviest(table,    key, best) {
    for (key in table)
        if (best == "" || table[key] > table[best])
            best = key
    return best
}

BEGIN { FS = ","; limit = 500 }

NR > 1 && $4 + 0 > 0 {
    tonnes[$3] += $4
    visits[$2]++
    count = split($5, goods, / *; */)
    for (i = 1; i <= count; i++)
        carried[$3, goods[i]] += $4 / count
}

END {
    printf "%-6s %8s\n", "flag", "tonnes"
    for (flag in tonnes) {
        printf "%-6s %8d\n", flag, tonnes[flag]
        for (pair in carried) {
            split(pair, parts, SUBSEP)
            if (parts[1] == flag && carried[pair] < limit) {
                small += carried[pair]
                delete carried[pair]
            }
        }
    }
    print "small lots:", small, "busiest:", heaviest(visits)
}
