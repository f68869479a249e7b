version: 1
language: en
declarations:
  - {strategy: order}
  - {strategy: all, attributes: [reasons]}
  - {strategy: sum, attributes: [rate]}
  - {attribute: born, kind: date}
  - {attribute: applied, kind: date}
  - {attribute: income, kind: number, between: [1, 1000000]}
  - {attribute: debts, kind: number, between: [0, 1000000]}
  - {attribute: amount, kind: number, between: [1000, 100000]}
  - {attribute: months, kind: integer, between: [6, 120]}
  - {attribute: score, kind: integer, between: [300, 850]}
  - {attribute: employment, values: [permanent, temporary, freelance, retired, unemployed]}
  - {term: poor, if: {left: {attribute: score}, operator: "<", right: 580}}
  - {term: fair, if: {subject: {attribute: score}, between: [580, 669]}}
  - {term: excellent, if: {left: {attribute: score}, operator: ">=", right: 780}}
rules:
  - name: age
    then:
      - {attribute: age, operator: "=", value: {function: years, arguments: [{attribute: born}, {attribute: applied}]}}
  - name: base rate
    then:
      - {attribute: rate, operator: "=", value: 6.5}
  - name: fair score
    if: {left: {attribute: score}, operator: is, right: fair}
    then:
      - {attribute: rate, operator: "=", value: 2.5}
  - name: excellent score
    if: {left: {attribute: score}, operator: is, right: excellent}
    then:
      - {attribute: rate, operator: "=", value: -1}
  - name: long term
    if: {left: {attribute: months}, operator: ">", right: 60}
    then:
      - {attribute: rate, operator: "=", value: 0.75}
  - name: variable income
    if: {subject: {attribute: employment}, one_of: [temporary, freelance]}
    then:
      - {attribute: rate, operator: "=", value: 0.5}
  - name: instalment
    then:
      - {attribute: instalment, operator: "=", value: {function: round, arguments: [{operands: [{attribute: amount}, {operands: [1, {operands: [{attribute: rate}, 100, {attribute: months}, 12], operators: ["/", "*", "/"]}], operators: ["+"]}, {attribute: months}], operators: ["*", "/"]}, 2]}}
  - name: minor
    if: {left: {attribute: age}, operator: "<", right: 18}
    then:
      - {attribute: reasons, operator: is, value: under age}
  - name: low score
    if: {left: {attribute: score}, operator: is, right: poor}
    then:
      - {attribute: reasons, operator: is, value: low credit score}
  - name: no work
    if: {left: {attribute: employment}, operator: is, right: unemployed}
    then:
      - {attribute: reasons, operator: is, value: no regular income}
  - name: affordability
    if: {left: {operands: [{attribute: debts}, {attribute: instalment}], operators: ["+"]}, operator: ">", right: {operands: [{attribute: income}, 0.4], operators: ["*"]}}
    then:
      - {attribute: reasons, operator: is, value: payments too high}
    because: "Debt payments may take up to 40% of income"
  - name: decline
    if: {unknown: reasons, negated: true}
    then:
      - {attribute: decision, operator: is, value: decline}
  - name: refer
    if:
      any:
        - {left: {attribute: amount}, operator: ">", right: 50000}
        - {left: {attribute: age}, operator: ">=", right: 75}
    then:
      - {attribute: decision, operator: is, value: refer}
    because: An underwriter looks at large loans and at applicants aged 75 or over
  - name: approve
    default: true
    then:
      - {attribute: decision, operator: is, value: approve}
