version: 1
language: es
declarations:
  - {strategy: all, attributes: [avisos]}
  - {attribute: "Sepal.Length", kind: number}
  - {hierarchy: fruta, children: [pera, manzana]}
  - {term: mayor, if: {left: {attribute: edad}, operator: ">=", right: 65}}
rules:
  - if:
      all:
        - {left: {attribute: "Sepal.Length"}, operator: ">", right: 5.5}
        - {left: {attribute: tipo}, operator: is, right: fruta}
    then:
      - {attribute: nivel, operator: is, value: media}
    figures: {confidence: 0.75}
  - if:
      any:
        - {left: {attribute: edad}, operator: is, right: mayor}
        - {left: {attribute: tabla}, operator: ">", right: 2}
    then:
      - {attribute: avisos, operator: is, value: nuevo}
    figures: {confidence: 0.5}
    because: "Con {llaves}"
  - if: {left: {attribute: cada}, operator: "=", right: 1}
    then:
      - {attribute: avisos, operator: is, value: "15%"}
  - then:
      - {attribute: suma, operator: "=", value: {operands: [{function: max, arguments: [{attribute: cuenta}, 2]}, {attribute: tabla}], operators: ["+"]}}
  - default: true
    then:
      - {attribute: nivel, operator: is, value: baja}
