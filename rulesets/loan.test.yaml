- name: a plain loan
  given: &plain
    born: 1990-06-15
    applied: 2026-03-01
    income: 3000
    debts: 200
    amount: 12000
    months: 24
    score: 700
    employment: permanent
  expected: {age: 35, rate: 6.5, instalment: 565, decision: approve}

- name: surcharges add up
  given: {<<: *plain, score: 600, months: 72, employment: freelance}
  expected: {rate: 10.25}

- name: a large loan is referred
  given: {<<: *plain, amount: 60000, income: 9000, score: 780}
  expected: {rate: 5.5, decision: refer}

- name: payments of just 40% pass
  given: {<<: *plain, debts: 635}
  expected: {decision: approve}
  not_fired: [affordability]

- name: a day short of 18, with every other reason
  given: {<<: *plain, born: 2008-03-02, score: 579, employment: unemployed, debts: 636}
  expected:
    decision: decline
    reasons: [under age, low credit score, no regular income, payments too high]
