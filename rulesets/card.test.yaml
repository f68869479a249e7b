- name: no payments
  given: {customer: &customer {country: ES, limit: 1500}, payments: []}
  expected: {score: 0, action: allow}

- name: a double charge is one alert, and not two
  given:
    customer: *customer
    payments:
      - &lunch {at: "2025-03-01 13:00", merchant: Diner, amount: 48.5, channel: shop, country: ES}
      - *lunch
  expected: {score: 20, action: allow}

- name: the same charge six minutes later is another purchase
  given: {customer: *customer, payments: [*lunch, {<<: *lunch, at: "2025-03-01 13:06"}]}
  expected: {score: 0}

- name: buying online from abroad is no journey
  given:
    customer: *customer
    payments: [*lunch, {at: "2025-03-01 13:30", merchant: Books, amount: 31, channel: online, country: DE}]
  not_fired: [two countries]

- name: two countries across midnight
  given:
    customer: *customer
    payments:
      - {<<: *lunch, at: "2025-03-01 23:50"}
      - {at: "2025-03-02 01:15", merchant: ATM, amount: 400, channel: cash, country: BR}
  expected: {score: 90, action: block}
  fired: [two countries, cash at night]

- name: the limit is on the sum
  given:
    customer: *customer
    payments: [*lunch, {<<: *lunch, at: "2025-03-03 11:00", merchant: Sofas, amount: 1460}]
  expected: {score: 40, action: call}

- name: tiny payments and then a large one
  given:
    customer: *customer
    payments:
      - &tiny {at: "2025-03-02 10:00", merchant: Games, amount: 0.5, channel: online, country: US}
      - {<<: *tiny, at: "2025-03-02 10:10", amount: 1}
      - {<<: *tiny, at: "2025-03-02 10:20", amount: 1.5}
      - {<<: *tiny, at: "2025-03-02 10:30", amount: 899}
      - {<<: *tiny, at: "2025-03-02 11:00", amount: 20}
  expected: {score: 95, action: block}
  fired: [card testing, burst]
