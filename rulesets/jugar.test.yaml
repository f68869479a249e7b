- name: sol y humedad
  given: {ambiente: soleado, humedad: alta, viento: no}
  expected: {jugar: no}
  fired: [bochorno]

- name: lluvia y viento
  given: {ambiente: lluvioso, humedad: normal, viento: sí}
  expected: {jugar: no}
  fired: [temporal]

- name: con nubes se juega aunque falten los demás datos
  given: {ambiente: nublado}
  expected: {jugar: sí}

- name: con lluvia hay que saber si hace viento
  given: {ambiente: lluvioso, humedad: normal}
  undecided: [jugar]
