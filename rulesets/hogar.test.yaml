- name: un sueldo y dos hijos
  given:
    devengo: 2024-12-31
    miembros: &familia
      - {nacimiento: 1985-03-02, ingresos: 34000}
      - {nacimiento: 2015-06-10}
      - {nacimiento: 2019-01-20}
  expected: {impuesto: 5000, prestación: 1800, disponible: 30800}

- name: la víspera de la subida de la ayuda
  given: {devengo: 2024-06-30, miembros: *familia}
  expected: {impuesto: 5000, prestación: 1100}

- name: el primer día de la nueva escala
  given: {devengo: 2025-01-01, miembros: *familia}
  expected: {impuesto: 4300, prestación: 1800}

- name: de dos gemelos, solo uno es el primero
  given:
    devengo: 2025-12-31
    miembros: [{nacimiento: 1990-01-01, ingresos: 12000}, {nacimiento: 2020-05-05}, {nacimiento: 2020-05-05}]
  expected: {impuesto: 0, prestación: 2400}
  not_fired: [retirada gradual]

- name: a los 65 se reduce la base
  given: {devengo: 2023-12-31, miembros: [{nacimiento: 1958-12-31, ingresos: 16000}]}
  expected: {impuesto: 400, prestación: 0}
  fired: [reducción por edad]
