#!/bin/bash
# Holds fit_csv's analyses to R's, and checks its saved models, its JSON and what it refuses.
# Usage: fit_csv_analysis.sh FOLDER_OF_BUILT_EXAMPLES
# shellcheck disable=SC2016 # the backticks and dollars are for fit_csv and awk
reference=$(cd "$(dirname "$0")/../reference" && pwd)
# shellcheck source=tests/examples/fit_csv.bash
. "$(dirname "$0")/fit_csv.bash"
houses=$(<"$reference/fit_csv.csv")

from_r() { sed -n "s/^$1 //p" "$reference/fit_csv.txt"; }
gives() { fits "$(from_r "$1")" "$houses" "${@:2}"; }
clash() { run 2 "$houses" "${@:2}" && says "$1"; }

# json KEY VALUES: the values of a key in the JSON that is kept as out.json.
json() {
    sed -n "s/^ *\"$1\": \([^,]*\),\{0,1\}$/\1/p" out.json >out
    prints "$2"
}
as_json() { run 0 "$houses" "$@" --json && cp out out.json; }

# Formulas.
gives absorbed 'log(price) ~ area * zone | year'
gives absorbed ' log( `Price` )~AREA*`zone`|year'
gives root 'sqrt(price) ~ log(area) + factor(year)'
gives weighted 'price ~ . - zone - year - sold' --weights w && omits dates
gives weighted price --use area,pool --weights w
gives degree price --use area,pool --degree 2 && names 'area|area^2|pool'
fits '1 2' 'x,a~b\n0,1\n1,3\n' 'a~b'
fits '1 2' 'x,log(y)\n0,1\n1,3\n' '`log(y)` ~ x'
fits '0 1' 'x,y\n0,1\n1,2.718281828459045\n' 'log(y)'
fits '1 2' 'x,y,z\n0,1,\n1,3,oops\n2,5,1\n' 'y ~ x' && omits 'Left out'
refuses 'line 3: ' 'x,y\n0,1\n1,0\n' 'log(y) ~ x'
refuses 'line 4: ' 'x,y\n1,\n1,1\n-1,2\n' 'y ~ log(x)'
refuses 'line 3: ' 'x,w,y\n1,1,1\n2,-1,2\n' y --weights w
refuses 'no column "size"' "$houses" 'price ~ size'
clash 'at character 16' 'price ~ area + * zone'
clash 'column on its left side' '~ area'
clash 'this has none' 'price ~ area' --drop zone
refuses 'both name "area" and drop it' "$houses" 'price ~ . + log(area)' --drop area
gives spline 'I(price / area) ~ ns(area, 3) + I(zone == "west")'
gives instruments 'price ~ pool | area ~ w + year'
gives slopes 'price ~ area | zone[sold]'
# A row that lacks its target still gives its lag to the next: y = 1 + 2 lag(x).
fits '1 2' 'x,y\n1,\n4,3\n2,\n7,5\n5,15\n' 'y ~ lag(x)' --time -
refuses 'pass --unit and --time' "$houses" 'price ~ lag(area)'
fits '1 2' 'g,t,x,y\nb,2,0,15\na,2,4,3\na,1,1,0\nb,1,7,0\na,3,2,9\n' 'y ~ lag(x)' --unit g --time t --save model
run 0 'g,t,x\nc,6,0\nd,5,1\nc,5,10\n' --load model && prints 'prediction 21 NA NA'

# Losses, bounds, penalties and groups.
gives quantile 'price ~ area' --loss quantile:0.8
gives huber 'price ~ area' --loss huber
gives nonnegative 'price ~ area + pool' --nonnegative
gives groups 'price ~ area' --by zone
run 0 'g,x,y\na,0,0\na,3,1\na,6,1\n' y --by g && says $'x\t0.166667\t0.096225\t1.73\t0.333\t3\t0.75'
run 0 'g,x,y\n=a,1,2\n=a,2,3\nb,1,1\n' y --by g && says "'=a" && says 'of 4 estimates are NA'
fits 'NA NA 1 2 3.5 -0.5 NA NA 1 1' 'g,t,x,y\na,1,0,1\na,2,1,3\na,3,3,2\nb,9,1,2\nb,10,2,3\n' y \
    --rolling 2 --unit g --time t --min-rows 2
run 0 "$houses" 'price ~ area' --rolling inf --half-life 10 --min-rows 36 --coefficients
tail -n 2 out >last && mv last out && prints "$(from_r decayed)"
fits '1.85 0.6' 'x,y\n0,1\n1,3\n2,2\n3,5\n' y --lasso 0.625
for penalty in --ridge --lasso; do
    run 0 "$houses" price $penalty cv --standardize --coefficients
    alpha=$(sed -n 's/^Cross-validation chose --[a-z]* \(.*\)\.$/\1/p' err)
    fits "$(cut -f2 out | paste -sd ' ')" "$houses" price $penalty "$alpha" --standardize
done
refuses 'penal' "$houses" price --ridge 1 --covariance hc1
clash "--ridge and --lasso don't go together" price --ridge 1 --lasso 1
clash "--by and --save don't go together" price --by zone --save model
clash 'no term' 'price ~ zone' --by zone
clash 'its own covariances' price --cluster year --covariance hc1
clash '--id needs --predict or --load' price --id zone
clash "--coefficients and --json don't" price --json --coefficients

# JSON, and the errors.
plain='price ~ area + zone'
as_json "$plain" --level 0.9 --anova
json lower "$(from_r lower)"
json r2 "$(from_r r2)"
json sum_of_squares "$(from_r marginal)"
as_json "$plain" --anova=sequential && json sum_of_squares "$(from_r sequential)"
as_json "$plain" --covariance HC3 && json std_error "$(from_r hc3)"
as_json "$plain" --lags 2 && json std_error "$(from_r lags)"
as_json "$plain" --unit zone --time sold --covariance driscoll-kraay --lags 2
json std_error "$(from_r driscoll_kraay)"
as_json "$plain" --cluster year --covariance jackknife && json std_error "$(from_r jackknife)"
as_json 'price ~ area * zone' --anova=partial && json sum_of_squares "$(from_r partial)"
tests() { sed -n '/"tests"/,/^  ]/p' out.json >last && mv last out.json && json f "$(from_r "$1")"; }
as_json "$plain" --test '`zone[north]` = 0, area = 2000' --residual-tests=2 && tests tests
as_json 'price ~ pool | area ~ w + year' && tests instrument_tests
run 0 "$houses" "$plain" --test 'area = 2000' --residual-tests && says 'area = 2000: F '
says "Breusch-Pagan: chi-square $(from_r pagan)"
refuses 'aera' "$houses" "$plain" --test 'aera = 0'
as_json 'price ~ area' --rolling 9 && says '"line": 37'
as_json price --use area,zone --cluster year && json std_error "$(from_r cluster)"
as_json 'price ~ area' --ridge 1 && json std_error 'null null'
as_json 'price ~ area' --by zone && json estimate "$(from_r groups)"
run 0 "$houses" price --use area,year --cluster year --coefficients && names 'area|year'
run 0 '"a""\\\tb",y\n0,1\n1,3\n' y --json && says '"name": "a\"\\\tb"'
run 0 'x,y,z\n0,1,a\xe9\n1,3,b\n2,,c\n' y --json && says '    "Left out 1 of 3 rows'
refuses 'JSON needs UTF-8' 'caf\xe9,y\n0,1\n1,3\n' y --json

# Warnings reach stderr in every form of output.
for form in --coefficients --json --predict=in.csv --holdout=0; do
    run 0 'a,b,c,y\n1,2,3,5\n2,1,3,4\n3,5,8,13\n4,3,7,11\n5,9,14,22\n' y $form
    grep -q dependent err || fail "$form has no warning"
done

# Influence: the strongest of either sign first, and only ten.
run 0 'a,b,y\n0,0,0\n1,0,1\n0,1,-5\n1,1,-4\n' y --holdout 0
[ "$(tail -n 2 out | awk '{ print $2 }' | paste -sd ' ')" = 'b a' ] || fail 'b is not first'
run 0 "$houses" 'price ~ zone * factor(year) + area' && says 'and 2 weaker'

# A saved model needs only the new table, in any order of columns, and without those it doesn't use.
applies() {
    run 0 "$houses" "${@:4}" --save model
    run 0 "$(awk -F , -v OFS=';' "{ print $3 }" <<<"$houses")" --load model ${interval:+"--interval=$interval"}
    prints "$1 $(from_r "$2")"
}
applies prediction absorbed_predictions '$3, $2, $1' 'log(price) ~ area * zone | year'
says 'medians, not means'
applies prediction plain_predictions '$1, $2' "$plain" --cluster year
applies prediction trend_predictions '$1, $3' 'price ~ area:year | year'
interval=prediction applies upper upper '$4, $1, $2' 'log(price) ~ area + zone + sold'
run 0 "$houses" "$plain" --cluster year --predict in.csv && prints "prediction $(from_r plain_predictions)"
refuses 'no column "sold"' 'area,zone\n50,east\n' --load model
refuses '"soon" is not a real date' 'area,zone,sold\n50,east,soon\n' --load model
run 0 'cut,y\n0%,1\n10%,21\n' y --save model
run 0 'who,cut\n=1+1,5%\n"""@a",\n-7,1%\n' --load model --id who && prints 'prediction 11 NA 3'
[ "$(cut -f2 out | paste -sd ' ')" = "who '=1+1 '\"@a -7" ] || fail 'an id is not text'
run 0 'who,cut\nAnn Lee,5%\nBo Chan,\n' --load model --id who && prints 'prediction 11 NA'
refuses 'has no "%"' 'cut\n0.05\n' --load model
run 2 'cut\n5%\n' --load model --ridge 1 && says 'only applied'
run 0 '1,0\n3,1\n' 1 --save model
run 0 '5\n' --load model && prints 'prediction 11'

if command -v gnuplot >/dev/null; then
    run 0 "$houses" 'price ~ sold' --plot a.svg --plot-influence b.svg
    cat a.svg b.svg >out
    says '>2022<' && says '>200,000<' && says 'prediction band' && says 'Blue terms raise'
    for curve in 'price ~ log(area - 39)' 'log(price) ~ ns(area, 3)'; do
        run 0 "$houses" "$curve" --cluster year --plot a.svg && cp a.svg out && says 'confidence band'
    done
    run 0 "$houses" 'price ~ area' --weights w --plot a.svg && cp a.svg out && says 'confidence band'
fi

# The tutorial's first output is what its command prints.
if [ -n "${LINREG_DATA_DIR:-}" ]; then
    page=$reference/../../docs/tutorial.md
    run 0 "$(<"$LINREG_DATA_DIR/tables/penguins.csv")" "$(sed -n "s/^examples.run [^']*'\(.*\)'.*/\1/p" "$page")"
    while read -r line; do
        says "$line"
    done < <(awk '/^```$/ && on { exit } on; /^```text$/ { on = 1 }' "$page")
fi

[ $failures = 0 ]
