- name: un pedido pequeño paga portes por su peso
  given:
    cliente: {tipo: particular, cp: "28004"}
    líneas: &compra [{código: ACE-5, cantidad: 1}, {código: CAF-1, cantidad: 2}]
  expected: {base: 68.3, impuestos: 4.52, destino: península, portes: 7.36, total: 80.18, estado: listo}

- name: el último código postal de una zona es de esa zona
  given: {cliente: {tipo: particular, cp: "07999"}, líneas: *compra}
  expected: {destino: Baleares, portes: 16.08}

- name: vale el mayor descuento
  given: {cliente: {tipo: mayorista, cp: "08015"}, líneas: [{código: VIN-6, cantidad: 12}]}
  expected: {base: 453.6, portes: 0}
  fired: [mayorista, portes gratis]
  not_fired: [volumen]

- name: las islas siempre pagan portes
  given: {cliente: {tipo: particular, cp: "38001"}, líneas: [{código: JAM-7, cantidad: 3}]}
  expected: {base: 387, portes: 45, estado: listo}

- name: sin existencias y con frío a Canarias
  given:
    cliente: {tipo: particular, cp: "35001"}
    líneas: [{código: JAM-7, cantidad: 4}, {código: QUE-1, cantidad: 1}]
  expected:
    estado: retenido
    incidencias: [Faltan 1 de JAM-7, No enviamos refrigerados a Canarias]

- name: un código que no existe retiene el pedido
  given: {cliente: {tipo: particular, cp: "28004"}, líneas: [{código: SAL-1, cantidad: 1}]}
  expected: {estado: retenido, incidencias: [SAL-1 no está en la tarifa]}

- name: un particular tiene descuento desde 12 unidades
  given: {cliente: {tipo: particular, cp: "28004"}, líneas: [{código: ARR-1, cantidad: 12}]}
  expected: {base: 21.09}
  fired: [volumen]

- name: un pedido vacío y mal dirigido no sale
  given: {cliente: {tipo: particular, cp: "280040"}, líneas: []}
  expected: {estado: retenido, incidencias: [El pedido no tiene líneas, Código postal erróneo]}
