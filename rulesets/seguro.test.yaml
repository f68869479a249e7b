- name: conductor sin partes
  given: &base
    edad: 40
    años de carné: 20
    siniestros: 0
    puntos: 15
    alcoholemia: no
    vehículo: berlina
    potencia: 110
    valor: 20000
    uso: particular
    zona: urbana
    kilómetros: 12000
    garaje: sí
    cobertura: terceros
  expected: {decisión: aceptar, riesgo: bajo, bonificación: 20, prima: 208, total: 224.64}

- name: joven y novel
  given: {<<: *base, edad: 24, años de carné: 1}
  expected: {riesgo: alto, prima: 468}
  fired: [novel]

- name: a los 25 ya no es joven
  given: {<<: *base, edad: 25, años de carné: 1}
  expected: {riesgo: medio, prima: 338}
  not_fired: [novel]

- name: un siniestro quita la bonificación
  given: {<<: *base, siniestros: 1}
  expected: {riesgo: medio, bonificación: 0, prima: 338}

- name: mayor que conduce poco por el campo
  given: {<<: *base, edad: 75, años de carné: 4, kilómetros: 5000, zona: rural}
  expected: {riesgo: medio, bonificación: 5, prima: 302.1, avisos: [pedir certificado médico]}

- name: furgoneta de reparto
  given:
    <<: *base
    años de carné: 5
    vehículo: furgoneta
    uso: profesional
    zona: metropolitana
    garaje: no
    kilómetros: 45000
    cobertura: ampliada
  expected: {bonificación: 10, prima: 514.8}

- name: deportivo caro, con tope
  given: {<<: *base, puntos: 5, vehículo: deportivo, valor: 120000, cobertura: todo riesgo}
  expected: {decisión: revisar, riesgo: alto, prima: 2500, total: 2700, avisos: [prima limitada]}

- name: un rechazo da todos sus motivos y ningún recibo
  given: {<<: *base, edad: 17, años de carné: 2, puntos: 0, alcoholemia: sí, siniestros: 4, potencia: 300}
  expected:
    decisión: rechazar
    motivos: [menor de edad, carné sin puntos, sanción por alcoholemia, demasiados siniestros, potencia excesiva]
    total: null

- name: sin los siniestros no se decide
  given: {<<: *base, siniestros: null}
  undecided: [decisión, riesgo, prima]

- name: una edad imposible
  given: {<<: *base, edad: 140}
  error: not between 16 and 110
