#!/bin/bash
# Runs fit_csv on small files, and checks its values and its messages.
# Usage: fit_csv.sh FOLDER_OF_BUILT_EXAMPLES
# shellcheck disable=SC2016 # dollar signs in the fixtures are money
# shellcheck source=tests/examples/fit_csv.bash
. "$(dirname "$0")/fit_csv.bash"
predict=${program%/*}/predict

# x = 0, 1, 2, 3 and y = 1, 3, 2, 5 have slope and intercept 1.1.
rows='0,1\n1,3\n2,2\n3,5\n'
d="x,y\n$rows"
same() { fits '1.1 1.1' "$1" y "${@:2}" && names x; }

# Ways to write the same table.
same "$d"
same "${d//,/;}"
same "${d//,/\\t}"
same "${d//,/|}"
same "${d//,/   }" --delimiter space
same "${d//,/ , }"
same "${d//\\n/\\r\\n}"
same "${d//\\n/\\r}"
same "${d//\\n/,,\\n}"
same "x,y\n${rows//\\n/,\\n}"
same "\xef\xbb\xbf$d"
same "sep=:\n${d//,/:}"
same '"x"," Y "\n\n"0","1"\n,\n1,3\n  \n2,2\n3,5'
same "Results\n\n$d" && says 'starts on line 3'
same "Results,\n$d"
same "Results, by year, 2024\nMade;2024-01-05\n${d//,/;}" --skip 2
same 'Results, in brief\nMade,2024-01-05\nx,y,z\n0,1,a\n1,3,b\n2,2,c\n3,5,d\n'
for index in ',' '"",' 'rownames,' 'Unnamed: 0,' ''; do
    same "${index}x,y\n7,0,1\n8,1,3\n9,2,2\n12,3,5\n" && says 'index of the rows'
done
same 'x,y,\n0,1,1\n1,3,2\n2,2,3\n3,5,4\n' && says 'index of the rows'
same 'x,y,note\n0,1,"a, ""b""\nc"\n1,3,12" pipe\n2,2,caf\xe9\n3,5,d\n' && says 'many distinct'
same 'x\ty\tnote\n0\t1\t"a\n1\t3\tb\n2\t2\tc\n3\t5\td\n' --no-quotes
same "# x y\n${rows//,/ }" --delimiter space
same "$d,1\nNA,1\nNaN,1\n?,1\n.,1\n#N/A,1\n9,\n" --use x && says 'Left out 7 of 11 rows'
same "$d-999,7\n" --missing -999
same 'x,y,z\n0,1,\n1,3,4\n2,2,\n3,5,\n' && says 'missing in 3 of 4 rows'
fits '1.1 1.1' "$rows" 2 && names 'column 1'
fits '1.1 1.1' "x,2024\n$rows" 2024 && says 'though it has numbers'
fits '1.1 1.1' "2023,2024\n$rows" 2024 --header
printf '%b' "$d" | "$program" - y --coefficients >out 2>err
prints '1.1 1.1'
"$program" <(printf '%b' "$d") y --coefficients >out 2>err
prints '1.1 1.1'
run 0 'x,y\n0,0\n3,1\n' y --coefficients && says $'x\t0.33333333333333331'

# Headers, comments and second tables.
same "# Station 7\n# in metres\nx   y\n--  --\n${rows//,/   }"
same "# made on 2024-01-05, by me\nx,y\n0,1\n# 9,9\n1,3\n2,2\n3,5\n"
same "x,y\nkN,mm\n$rows" && says 'such as units'
same "x,y\nTicker,ABC\nDate,\n$rows"
same "Sales,Sales\n$d"
same "x,y\n0,1\n1,3\nx,y\n2,2\n3,5\n"
same "$d\nBy year\nx,y\n7,7\n" && says 'second table, from line 8 on. To fit that one, pass --skip 7'
same "${d}By year,\nx,y\n7,7\n"
same "a,b\n7,7\n\n$d" --skip 3
fits '1.1 1.1' '0,1\n0.0,1.0\n1.0,3.0\n2.0,2.0\n3.0,5.0\n' 1 && names 0
refuses 'Pass --header or --no-header' '0,1\n4,1\n7,3\n' 2

# Totals and averages are told by their numbers, in any language and at any place.
named='id,x,y\na,0,1\nb,1,3\nc,2,2\nd,3,5\n'
for label in Total Gesamt '\xe5\x90\x88\xe8\xa8\x88' ''; do
    same "$named$label,6,11\n" && says 'Left out line 6: it sums up'
done
same "${named/a,/World,6,11\\na,}" && says 'Left out line 2'
same "${named/c,/Total,6,11\\nc,}" && says 'Left out line 4'
same "${d}6,11\n"
same "${d}Total,11\n"
fits "$(awk 'BEGIN { printf "%.15g %.15g", 4.4 - 2.4 * 35.2 / 21.2, 35.2 / 21.2 }')" "${d}6,11\n" y --as-is
same "${named}Moyenne,1.5,2.75\n"
same "${named}Least,0,1\nMean,1.5,2.75\n" && says 'Left out line 6'
for footer in 'Average,1.5,2.75' 'Printed 2024-05-01,,' 'Source: my lab' '\nMean,2\n\nBy: me'; do
    same "${named}Total,6,11\n$footer\n" && says 'Left out line 6'
done
same "$d\nSource: my lab\n" && says 'Left out line 7'
same "${d}Source: my lab,\n"
same "${named/c,/Summe,1,4\\nc,}Summe,5,7\nGesamt,6,11\n" && says 'Left out line 4'
same 'g,h,x,y\na,c,0,1\na,d,1,3\na,all,1,4\nb,c,2,2\nb,d,3,5\nb,all,5,7\n' --use x
rates='id,n,rate,y\na,120,1.5,1\nb,340,2.5,3\nc,515,0.5,2\nd,410,1.0,5\nall,1385,1.4,2.9\n'
run 0 "$rates" y && says 'Left out line 6'
fits '2 3' 'g,y\n1,1\n1,3\n2,5\nTotal,9\n' y --categories g
run 0 'id,x,y\na,1,100\nb,2,200\nc,3,300\nd,4,400\n' y && omits 'sums up'
run 0 'id,x,y\na,1,2\nb,2,4\nc,3,6\n' y && omits 'sums up'
run 0 "id,x,y\n$(seq 9 | awk '{ print "r" $1 "," $1 "e12," $1 "e-12" }')" y && omits 'sums up'
run 0 "${named}Total,4,4\n" y && omits 'sums up'
rated='g,y\nGood,4\nGood,6\nAverage,1\nAverage,3\n'
fits '2 3' "$rated" y && names 'g[Good]'
fits '5 -3' "${rated//Average/Total}" y && names 'g[Total]'
fits '2 3' 'g,y\nGood,4\nGood,6\nAverage,2\n' y --categories g && omits Warning

# Text that was meant as numbers or dates.
twice() { printf '%s' "x;y\n$1;1\n$2;3\n$1;2\n$2;5\n"; }
refuses 'CSV UTF-8' "$(twice '\xa35' '-\xa37')" x
for level in '18-24 years' 'Group 1' 4WD 1st '1. Low' '1 Low' 12B; do
    run 0 "$(twice "$level" "${level/[14]/2}")" y && says 'category of 2 levels'
done
run 0 "$(twice 08:15 08:30)" y && says 'needs its date, as in 2020-01-31 08:15'
refuses 'without brackets' 'x,y\n0,(15)\n1,(3)\n2,4\n' y
refuses "give the column's number, or save" "x,Fl\xe4che\n$rows" $'Fl\xc3\xa4che'
refuses 'note below the table' "${named}Source: Smith, 2020\n" y

# Numbers.
same 'x;y\n0,0;1\n1,0;3\n2;2,00\n3;5\n'
same 'x,y\n0%,$1.00\n1%,$3\n2 %,2\n+3e0%,5 $\n' && says 'without its "%"'
same 'x,y\n0,1.000\n1,3.000\n2,2.000\n3,5.000\n'
fits '-1.1 -1.1' 'x,y\n0,-$1\n1,$-3\n2,\xe2\x88\x922\n3,-5\n' y
fits '1100 1100' 'x,y\n0,"1,000.0"\n1,"3,000"\n2,2 000\n3,5000\n' y
fits '1.1 1.1' '0,0;1,0\n1,0;3,0\n2,0;2,0\n3,0;5,0\n' 2
either='x;y\n0;1.000\n1;3.000\n2;2.000\n3;5.000\n'
refuses 'line 2, column "y": "1.000" can be read in two ways. Pass --decimal' "$either" y
refuses 'two ways' 'x,y\n0,"1,000"\n1,"3,000"\n' y
fits '1.1 1.1' "$either" y --decimal point
fits '1100 1100' "$either" y --decimal comma
fits '1100 1100' "${either/0;/0,0;}" y && says 'decimal comma, like the other columns'
refuses 'line 3, column "y": "2,5" has a decimal comma' 'x;y\n0;1.5\n1;2,5\n' y
refuses 'line 3, column "x": "0.2" has no "%", unlike the cells before' 'x,y\n10%,1\n0.2,3\n' y
for stray in abc inf -Infinity 1e999 0x1A '#DIV/0!' '(3)' 3- 1.2.3.4 '12 34' 2024-01-01; do
    refuses "line 6, column \"x\": \"$stray\" is not a finite number" "$d$stray,1\n" y
done

# Suffixes scale a number, and a unit is the same in every cell. Flags need their option.
fits '1.1 0.0011' 'x,y\n0,1\n1K,3\n0.002M,2\n$3k,5\n' y && says '"1K" is read as 1000'
fits '1.1 1.1e-9' 'x,y\n0,1\n1.0B,3\n2bn,2\n0.003T,5\n' y
same 'x,y\n0 kg,1\n1kg,3\n2 kg,2\n3 kg,5\n' && says 'without its "kg"'
same 'x;y\n0,0 \x80;1\n1,0 \x80;3\n2 \x80;2\n3 \x80;5\n'
refuses 'has the unit or flag "g"' 'x,y\n0 kg,1\n1 g,3\n' y
flagged='x,y\n0,1\n1.0 p,3\n2.0 e,2*\n:,4\n: c,4\n3 (b),5\n'
refuses '"2*" has the unit or flag "*"' "$flagged" y && says --flags
same "$flagged" --flags

# A mark that nobody named is not fitted, unless it lies among the rest.
for mark in -99.99 9999 -9 99 9998 -888 999.9; do
    refuses "Pass --missing $mark, or --as-is" "$d$mark,4\n" y
    same "$d$mark,4\n" --missing "$mark"
done
refuses 'line 6, column "y": -200 lies far' "${d}4,-200\n5,-200\n" y
refuses 'Pass --missing -999' 'x,y\n10,1\n5000,3\n900,2\n-999,5\n' y
refuses 'Pass --missing -888' "$d-999,7\n-888,7\n" y --missing -999
run 0 "${d}9999,4\n" y --as-is
run 0 "${d}9990,4\n" y
run 0 'x,y\n10,1\n80,3\n40,2\n99,5\n' y

# Marks add up, and match a number however it is written.
same "$d-999,7\n-888,7\n4,?!\n" --missing -999 --missing -888 --missing '?!'
same "${d//,/;}-200,0;7\n5;-2e2\n" --missing -200 && says 'Left out 2 of 6 rows'
same "$d-9.500,7\n" --missing -9,5
fits '1100 1100' "${either}4;-999.000\n" y --decimal comma --missing -999000

# Accountants' zeros and brackets, and Indian grouping.
same 'x,y\n $-   ,1\n$1,3\n$2,2\n$3,5\n'
same 'x;y\n- \xe2\x82\xac;1\n1 \xe2\x82\xac;3\n2;2\n3;5\n'
fits '-1.1 -1.1' 'x,y\n0,($1)\n1,$ (3)\n2,(2.0)\n3,-5\n' y
fits '510250 11835428' 'x,y\n0,"5,10,250.00"\n1,"1,23,45,678"\n' y
for stray in - '$' '(3.0' '"1,23"' '"1,23,45"'; do
    refuses 'line 6' "${d/1,3/1.0,3}$stray,1\n" y
done
fits '0 1.2345678901234567e-5' 'x,y\n0,0\n1,0.000012345678901234567\n' y

# Codes and identifiers.
same 'b,x,y\n2209,0,1\nB/7 404,1,3\n5812,2,2\n85123A,3,5\n' && says 'like an identifier'
refuses '"about 5" is not a finite' "${d}about 5,1\nabout 6,1\n" y
firms='firm_id,x,y\n7,0,1\n9,1,3\n7,2,2\n4,3,5\n'
same "$firms" && says '"firm_id": it looks like an identifier'
run 0 "$firms" y --use firm_id --coefficients && names firm_id
counted=$(seq 12 | awk '{ print $1 "," $1 % 5 "," $1 % 3 }')
run 0 "row,x,y\n$counted" y --coefficients && names x
run 0 "t,y\n$(cut -d , -f 1,3 <<<"$counted")" y --coefficients && names t
for name in paid LIPID; do
    run 0 "$name,y\n7,1\n9,3\n7,2\n" y && omits identifier
done
refuses '"E1" is not a finite' "${d}E1,1\nE1,2\n" y
fits '2 3' 'g,y\n1,1\n1.0,3\n10.0,4\n10,6\n' y --categories g
run 0 'g,y\na,1\na,2\nb,3\nb,5\nc,4\n' y && says 'a level for every row or two'
same 'what,x,y\n"People, total",0,1\n"People, total",1,3\nTotal,2,2\nTotal,3,5\n' --drop what
omits Warning

# Headers of years and of months.
fits '1.1 1.1' 'id,2019,2020\na,0,1\nb,1,3\nc,2,2\nd,3,5\n' 2020 && names 2019
fits '1.1 1.1' "2024-01,2024-02\n$rows" 2024-02
fits '1 1' '2019,2020\n2001,2002\n' 2 && says 'taken as data'

# Dates: 2024-02-28 is day 19781, and a leap day follows it.
dated() { fits '-21758 1.1' "x;y\n$1;1\n$2;3\n$3;2\n$4;5\n" y "${@:5}"; }
dated 2024-02-28 2024-02-29 2024-03-01 2024-03-02 && says 'days since 1970-01-01'
dated 28/02/2024 29/02/2024 01/03/2024 02/03/2024
dated 2/28/2024 '2/29/2024 12:00 AM' 3/1/2024 3/2/2024
dated 28.02.2024 '29 Feb 2024' 2024/03/01 'March 2, 2024'
dated 2024-02-28T00:00:00.000Z '2024-02-29 05:30+05:30' 2024-02-29T23:00:00-0100 '2024-03-02 00:00'
dated 20240228T000000 20240229T0000 20240301T010000+0100 20240302T000000Z
dated 20240228 20240229 20240301 20240302
for months in '1970-01 1970-02 1970-03' '1/1970 02/1970 1970/03' 'Jan-1970 Feb-1970 March-1970' \
    '197001 197002 197003'; do
    read -r a b c <<<"$months"
    fits '1 2' "x,y\n$a,1\n$b,63\n$c,119\n" y
done
run 0 "$(twice 10-12 1-5)" y && says 'category of 2 levels'
run 0 "$(twice 2008-09 2009-10)" y && says 'category of 2 levels'
run 0 "$(twice 2011-12 2012-13)" y && says 'category of 2 levels'
run 0 "$(twice 2008-09 2008-10)" y && says 'holds dates'
refuses '"20240230" is not a real date' 'x,y\n20240101,1\n20240102,2\n20240230,4\n20240301,3\n' y
fits '179001 10000' 'x,y\n1,189001\n2,199001\n4,219001\n' y
either='x,y\n01/02/1970,1\n01/03/1970,2\n'
refuses 'line 2, column "x": "01/02/1970" can be read in two ways. Pass --dates' "$either" y
fits '0 1' "$either" y --dates mdy
fits '-3 1' 'x,y\n01/02/1970,28\n01/03/1970,56\n' y --dates dmy
refuses 'line 3, column "x": "2023-02-29" is not a real date' 'x,y\n2023-02-28,1\n2023-02-29,2\n' y
dated 28/02/24 29/02/24 01-Mar-24 02mar2024
fits '0 1' 'x,y\n31/12/69,-1\n13/01/70,12\n31/12/68,36159\n' y
for periods in '1970Q1 1970-Q2 Q3-1970 90 181' '1970M01 1970m2 1970-M03 31 59' 'Jan-70 Feb-70 Mar-70 31 59' \
    '1970H1 1970H2 1971S1 181 365' '1970H1 1970-W02 1971W01 4 368'; do
    read -r a b c second third <<<"$periods"
    fits '0 1' "x,y\n$a,0\n$b,$second\n$c,$third\n" y
done
fits '0 1' 'x,y\n1970 Q1,0\n1970 Feb,31\nQ2 1970,90\n' y

# Categories: the coefficients are differences of the groups' means.
groups='g,y\nb,4\na,1\nc,9\na,3\nb,6\nc,11\n'
fits '2 3 8' "$groups" y && names 'g[b]|g[c]' && says '"a" as the baseline'
fits '2 3 8' "${groups}NA,7\nd,\n" y && says 'Left out 2 of 8 rows'
regions='g,y\nEU,4\nAS,1\nNA,9\nAS,3\nEU,6\nNA,11\n'
fits '2 3 8' "$regions" y && names 'g[EU]|g[NA]'
fits '2 3' "$regions" y --missing NA
fits '2 3' "${regions}EU,NA\n" y
fits '2 3 8' 'g,y\n9,4\n2,1\n10,9\n2,3\n9,6\n10,11\n' y --categories g && names 'g[9]|g[10]'
fits '2 3 8' "${groups//a/B}" y && says 'differ only in case'
fits '1 1 5 2 7' 'g,h,y\na,c,1\nb,c,2\nb,d,4\n,c,6\n,d,8\n,c,6\na,,8\nb,,9\na,,8\n' y
names 'g[b]|g[(missing)]|h[d]|h[(missing)]'
fits '2 3' '"g\t\x1b",y\n"a",2\n"a",2\n"b\nc\xe9",5\n' y && names $'g\\t\\x1b[b\\nc\xe9]'
run 0 '"g\x1b","y\x1b"\n"a",2\n"a",3\n"b\x1b",5\n' 2
grep -aq $'\x1b' out err && fail 'a control byte was printed'

# Choosing columns: y = 1 + 2 a + 3 b.
body='0,0,5,1\n1,0,2,3\n0,1,7,4\n1,1,1,6\n2,1,1,8\n'
plane="a,b,c,y\n$body"
fits '1 2 3' "$plane" y --use b,A && names 'a|b'
fits '1 2 3' "$plane" 4 --use 1 --use 2
fits '1 2 3' "a,b,\"c, d\",y\n$body" y --drop 'c, d'
fits '1 2 3' "a,a,,y\n$body" y --drop 3 && names 'a (column 1)|a (column 2)'
fits '1 2 3' "a,b,Y,y\n$body" y --drop Y
fits '1 2 3' 'x,y\n0,1\n1,6\n2,17\n3,34\n' y --degree 2 && names 'x|x^2'
fits '1.925 0.55' "$d" y --ridge 5
refuses 'columns 3 and 4 are both called "y"' "a,b,y,y\n$body" y
refuses 'no column "z"' "$plane" z && says '3  c'
refuses 'no column "z"' "$plane" y --drop a,z
refuses 'no column is left' "$d" y --drop x
refuses 'line 2, column "g": "b" is text, but a target' "$groups" g

# Files that are refused.
refuses 'line 6 has 1 cell, not 2: it ends before column 2 "y"' "${d}4\n" y
refuses 'line 7 has 3 cells, not 2' "x,\"y\n\"\n${rows}4,1,5\n" 2
refuses 'line 2 has 3 cells, not 2' 'x,y\n1,5,2\n1,7,3\n' y
refuses 'line 3 opens a quote' 'g,y\na,1\n"b,2\n"c",3\n' y
refuses 'line 6 opens a quote' "$d\"4,4\n" y
refuses 'UTF-16' '\xff\xfex\0,\0y\0' y
refuses 'UTF-16' 'x\0,\0y\0' y
refuses 'workbook' 'PK\x03\x04\x14\0' y
refuses 'is empty' '' y
refuses 'no rows below the header' 'x,y\n' y
refuses 'every row has a missing cell' 'x,y\n1,\n,2\n' y
for mistake in --degree=0 --degree=1.5 --ridge=-1 --ridge=nan --holdout=1 --dates=ymd \
    --delimiter=ab --save=in.csv --unknown extra; do
    run 2 "$d" y "$mistake" && says Usage
done
run 0 '' --help && says --categories

# --where keeps rows, and settles what would be refused in the others.
world='g,x,y\na,0,1\nb,1,3\nWorld,70,9\nc,2,2\nd,3,5\n'
same "$world" --where "G != 'World'" && says '--where left out 1 of 5 rows'
same "$d-999,4\n,1\n" --where 'x > -pi'
refuses 'true of no row' "$d" y --where 'x > 3'
refuses 'no column "z"' "$d" y --where 'z > 3'
refuses '--where: at character' "$d" y --where 'x >'

# Held-out rows. Whichever corner of this square is held out, the other three miss it by 8.
square='a,b,y\n0,0,2\n0,1,-2\n1,0,-2\n1,1,2\n'
run 0 "$square" y && says 'Error on 1 held-out row, of a fit to the other 3'
says 'MSE   64' && says 'RMSE  8' && says 'MAE   8' && says 'MAPE  4 (400%)'
run 0 'x,y\n1,0\n2,0\n3,0\n4,0\n' y && says 'MAPE  undefined'
run 0 'x,y\n1,2\n3,8\n' y && says 'too few rows to hold out'
run 0 'g,y\na,1\nb,2\nc,3\nd,4\n' y --use g --holdout 0.5 && says 'no prediction for 2 of them'
run 0 "$d" y && says '0.8315  x'
run 0 'x,y\n1,2\n' y && says ' NA  x' && omits nan

# Prediction, and saving.
predicts() { printf '%b' "$2" >new.csv && run 0 "${@:3}" --predict new.csv && prints "prediction $1"; }
predicts '14 NA 1' 'id;B;a\nq;3;2,0\n\nr;;1\ns;0;0\n' "$plane" y --drop c && says $'4\tNA'
predicts '10 NA 2' 'g\nc\nz\na\n' "$groups" y && says 'line 3, column "g": "z" is a level that'
predicts '12.1' '10\n' "$rows" 2
predicts '2.75 2.75' 'x\n1\n2\n' "$d" 'y ~ 1'
predicts '12.1' ',x\n0,10\n' "$d" y
predicts '1101.1' 'x;z\n1.000;a\n' 'x;y\n0,0;1\n1;3\n2;2\n3;5\n' y && says 'like the fitted file'
predicts '2.2' 'x,z\n1.000,a\n' 'x;y\n0,0;1\n1;3\n2;2\n3;5\n' y
predicts '2.75' '1,5\n' "${rows//,/;}" 2 --delimiter ';'
refuses 'one column with decimal commas' "${rows//,/;}" 2 --predict new.csv
printf 'a,c\n1,2\n' >new.csv
refuses 'new.csv: it has no column "b"' "$plane" y --predict new.csv
printf 'x\nten\n' >new.csv
refuses 'new.csv: line 2, column "x": "ten"' "$d" y --predict new.csv
printf 'x\n0.1\n' >new.csv
refuses '"0.1" has no "%", unlike the fitted file' 'x,y\n1%,1\n2%,3\n' y --predict new.csv
printf 'x\n$1\n\xc2\xa32\n' >new.csv
refuses ', unlike the cells before' "$d" y --predict new.csv
predicts '5 2' 'g\nGood\nAverage\n' "$rated" y
predicts '12.1' 'x,z\n10,1\nSource: me,\n' "$d" y
predicts '10 2' 'g\nNA\nAS\n' "$regions" y
predicts '1' 'x\n1970-01-02\n' 'x,y\n1970-01-01,0\n1970-01-03,2\n' y && omits without

loaded() { "$predict" model "$@" >out 2>err; }
run 0 "$d" y --save model
loaded 10
prints 12.1
# y = 1 + 2 (days since 2024-02-28, which is day 19781) + 3 cut + 4 [g = b].
sales='day,cut,g,y\n2024-02-28,0%,a,1\n2024-02-29,0%,b,7\n2024-03-01,1%,a,8\n2024-03-02,5%,b,26\n'
fits '-39561 2 3 4' "$sales" y --save model && names 'day|cut|g[b]'
says '"day" as a plain number, in days since 1970-01-01'
loaded 19791 10 b
prints 55
loaded 2024-03-09 10 b && fail 'predict took a date'
run 0 'g,cut,day\nb,10%,2024-03-09\n' --load model && prints 'prediction 55'
refuses 'nowhere/model' "$d" y --save nowhere/model

run 0 'cut (%),y\n0,1\n10,21\n' y --save model # named as release 1.1 did
run 0 'cut\n5%\n' --load model && prints 'prediction 11'

# How the table was read applies again to the file that a saved model is given.
run 0 "$d-99,4\n" y --missing -99 --save model
run 0 'x\n-99\n10\n' --load model && prints 'prediction NA 12.1'
run 0 'x;y\n0;1\n1.000;3\n' y --decimal comma --save model
run 0 'x,z\n2.000,a\n' --load model && prints 'prediction 5'
run 0 'x,z\n2.000,a\n' --load model --decimal point && prints 'prediction 1.004'
run 0 'x,y\n01/01/1970,0\n13/01/1970,12\n' y --save model
run 0 'x\n01/02/1970\n' --load model && prints 'prediction 31'
run 0 "$flagged" y --flags --save model
run 0 'x\n10 p\n' --load model && prints 'prediction 12.1'

if command -v gnuplot >/dev/null; then
    run 0 "$d" y --plot a.svg --plot-residuals b.svg --plot-influence c.svg
    [ "$(grep -l '</svg>' a.svg b.svg c.svg | wc -l)" = 3 ] || fail 'a picture is missing'
fi

# Public data, against R's lm().
if [ -n "${LINREG_DATA_DIR:-}" ]; then
    public() { "$program" "$LINREG_DATA_DIR/$1" "${@:2}" >out 2>err || fail "$1 was refused"; }
    public tables/penguins.csv body_mass_g && says 'Left out 11 of 344 rows' && says 0.8768
    public housing/ex1data2.txt 3 --use 1 --coefficients && prints '71270.4924487 134.52528772'
    public birthwt/birthwt.csv bwt --use age,lwt,smoke,ftv,race --categories race --coefficients
    says $'smoke\t-401.34454538' && says $'race[2]\t-510.34433765'
    public tables/Auto.csv mpg && says 'Left out "name"' && says 'Left out 5 of 397 rows'
    public tables/Auto.csv 'mpg ~ weight + factor(origin)' --save model
    run 0 'origin,weight\n3,2500\n' --load model && prints 'prediction 28.49300707595'
    "${program%/*}/predict" model 2500 3 >out 2>err
    prints 28.49300707595
    while read -r file intercept slope target options; do
        # shellcheck disable=SC2086 # the options are words
        public "tables/small/$file" "$target" $options --coefficients
        awk -v b="$intercept" -v w="$slope" '{ bad += ($NF / (NR == 1 ? b : w) - 1)^2 > 1e-18 }
            END { exit bad || NR != 2 }' out || fail "$file is not $intercept, $slope"
    done <<END
sentinel.csv 2.227579556 1.950337512 flow --use rain --missing -99.99
foreign-total.csv 4.391025641 1.996794872 Einwohner
ids.csv 0.5741626794 10.06220096 spend
suffixes.csv 9.318755461 4.785268139e-06 price
flags.csv 0.6464568911 0.3549821691 rent --flags
quarters.csv -488.4978398 0.03221520483 output
short-years.csv -42.56176303 0.004464117184 level
numbered-header.csv 0.165 1.97 2
two-blocks.csv 0.08558643429 1.132359868 fund
aligned.txt 8.463920923 0.5362438221 temp --use height
units-row.csv 0.003 0.201 stretch
END
    public tables/small/region-na.csv sales && says 'region[NA]'
fi

[ $failures = 0 ]
