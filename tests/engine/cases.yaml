# Cases for the meaning of the language. Each has `rules` and either `error` (loading fails, and the message holds each
# listed text, in any letter case) or `runs`. A run has `given` and either `expect` (all the conclusions, and
# nothing else; `undecided`, all such attributes, if any; optionally `fired`, the rule names in firing order) or `error`.
- name: linguistic consequent, typographic quotes
  rules: |
    SI edad < 25 AND “años con carné de conducir” < 2
    AND “número de siniestros previos” > 0
    ENTONCES “riesgo de siniestro” es alto
  runs:
    - {given: {edad: 22, años con carné de conducir: 1, número de siniestros previos: 1}, expect: {riesgo de siniestro: alto}, fired: [R1]}
    - {given: {edad: 25, años con carné de conducir: 1, número de siniestros previos: 1}, expect: {}}
    - {given: {EDAD: "22", años con carne de conducir: 1, numero de siniestros previos: 3}, expect: {riesgo de siniestro: alto}}
    - {given: {edad: veinte, años con carné de conducir: 1, número de siniestros previos: 1}, error: [edad, veinte]}
    - {given: {edda: 22, años con carné de conducir: 1, número de siniestros previos: 1}, error: [edda, edad]}
- name: arithmetic consequent over a quoted attribute
  rules: |
    SI “edad” < 25 AND “años con carné de conducir” < 2 ENTONCES “riesgo de siniestro” = “edad” * 1.5
  runs:
    - {given: {edad: 22, años con carné de conducir: 1}, expect: {riesgo de siniestro: 33}}
- name: an unread attribute may mix kinds
  rules: |
    SI edad < 20 ENTONCES riesgo es alto
    SI edad < 25 ENTONCES riesgo = edad * 1.5
  runs:
    - {given: {edad: 19}, expect: {riesgo: alto}}
    - {given: {edad: 24}, expect: {riesgo: 36}}
- name: textbook labels, letter case and accents
  rules: |
    Regla 1: SI Ambiente es nublado ENTONCES jugar = sí
    Regla 2: SI Temperatura es baja ENTONCES humedad es normal
    Regla 3: SI humedad = normal AND viento = falso ENTONCES jugar = si (P=4/4=1)
    Regla 4: SI ambiente=soleado AND humedad=alta ENTONCES jugar=no
  runs:
    - {given: {ambiente: " NUBLADO "}, expect: {jugar: sí}, undecided: [humedad], fired: ["1"]}
    - {given: {temperatura: baja, viento: false}, expect: {humedad: normal, jugar: sí}, fired: ["2", "3"]}
    - {given: {temperatura: baja, viento: "FALSE"}, expect: {humedad: normal, jugar: sí}}
    - {given: {ambiente: soleado, humedad: alta}, expect: {jugar: "no"}}
    - {given: {ambiente: soleado, temperatura: baja, humedad: alta}, error: [humedad, OBSERVADO]}
- name: keywords as names and values
  rules: |
    si y > 3 y nota < 5 o sitio es no entonces o es si
    SI orden es con ENTONCES regla es entonces
  runs:
    - {given: {"y": 4, nota: 1}, expect: {o: si}, undecided: [regla]}
    - {given: {sitio: "no", orden: con}, expect: {o: si, regla: entonces}}
    - {given: {"y": 4, nota: 7, sitio: sí, orden: sin}, expect: {}}
- name: english keywords
  rules: |
    RULE young PRIORITY 1: IF age BETWEEN 18 AND 24 AND city IS NOT Oviedo THEN risk IS high
    DEFAULT risk IS low
  runs:
    - {given: {age: 24, city: Gijón}, expect: {risk: high}, fired: [young]}
    - {given: {age: 24, city: oviedo}, expect: {risk: low}, fired: [R2]}
- name: chaining does not depend on file order
  rules: |
    SI especie es tigre ENTONCES peligro = 9
    SI dieta es carnívoro AND color es leonado ENTONCES especie es tigre
    SI clase es mamífero AND come es carne ENTONCES dieta es carnívoro
    SI pelo ENTONCES clase es mamífero
  runs:
    - {given: {pelo: true, come: carne, color: leonado}, expect: {clase: mamífero, dieta: carnívoro, especie: tigre, peligro: 9}, fired: [R4, R3, R2, R1]}
    - {given: {clase: mamifero, come: carne}, expect: {dieta: carnívoro}, undecided: [especie, peligro]}
- name: a reader waits for the winner
  rules: |
    SI riesgo es bajo ENTONCES prima = 100
    SI riesgo es alto ENTONCES prima = 900
    SI edad > 0 ENTONCES riesgo es bajo
    REGLA joven PRIORIDAD 5: SI edad < 25 ENTONCES riesgo es alto
  runs:
    - {given: {edad: 20}, expect: {riesgo: alto, prima: 900}, fired: [joven, R2]}
- name: optional inputs with no value
  rules: |
    OPCIONAL *
    SI a != 1 ENTONCES p
    SI NO (a > 5) ENTONCES q
    SI a > 5 OR b > 5 ENTONCES r
    SI a es desconocido ENTONCES s
    SI c no es rojo ENTONCES t
    SI NO (a > 5 AND b < 0) ENTONCES u
    SI b > 5 ENTONCES v = a + 1
  runs:
    - {given: {b: 6}, expect: {r: true, s: true, u: true}, undecided: [v]}
    - {given: {a: .nan, b: 6, c: ""}, expect: {r: true, s: true, u: true}, undecided: [v]}
    - {given: {a: 0, b: null, c: azul}, expect: {p: true, q: true, t: true, u: true}}
- name: AND binds tighter than OR
  rules: |
    SI a = 1 OR b = 1 AND c = 1 ENTONCES x
    SI (a = 1 OR b = 1) AND c = 1 ENTONCES z
    SI (a + b) * 2 > 1 AND -2 ^ 2 + a < 0 ENTONCES w
  runs:
    - {given: {a: 1, b: 0, c: 0}, expect: {x: true, w: true}}
- name: sets, ranges and text
  rules: |
    SI zona EN (norte, "sur este") AND n ENTRE 1 Y 5 ENTONCES p
    SI zona NO EN (norte, centro) ENTONCES q
    SI cp = "08001" ENTONCES r
    SI nota CONTIENE "urgente" ENTONCES s
  runs:
    - {given: {zona: Sur Este, "n": 5, cp: "08001", nota: Muy URGENTE hoy}, expect: {p: true, q: true, r: true, s: true}}
    - {given: {zona: norte, "n": 5.0001, cp: "08002", nota: ok}, expect: {}}
- name: each conclusion wins or loses on its own
  rules: |
    SI edad < 25 ENTONCES riesgo es medio
    SI alcoholemia ENTONCES riesgo es alto AND rechazado
    SI NO rechazado ENTONCES decision es aceptar
  runs:
    - {given: {edad: 20, alcoholemia: true}, expect: {riesgo: medio, rechazado: true}}
    - {given: {edad: 20, alcoholemia: false}, expect: {riesgo: medio, decision: aceptar}}
- name: one conclusion uses another
  rules: |
    SIEMPRE total = base + iva AND iva = base * 0.21
  runs:
    - {given: {base: 100}, expect: {iva: 21, total: 121}, fired: [R1]}
- name: a rule that does not hold changes nothing
  rules: |
    POR DEFECTO prima = 500
    SI edad < 25 ENTONCES prima = prima * 3
    SI prima > 1000 ENTONCES decision es revisar
    POR DEFECTO decision es aceptar
    SI fraude ENTONCES decision es rechazar AND prima = 0
  runs:
    - {given: {edad: 20, fraude: false}, expect: {prima: 1500, decision: revisar}}
    - {given: {edad: 20, fraude: true}, expect: {prima: 0, decision: rechazar}}
- name: updates fire once each, in file order, after the base value
  rules: |
    SI prima >= 150 ENTONCES revisar
    SI joven ENTONCES prima = prima * 1.1
    SI moto ENTONCES prima = prima + 50
    SI prima > 150 ENTONCES prima = 150 AND topada
    POR DEFECTO prima = 100
  runs:
    - {given: {joven: true, moto: false}, expect: {prima: 110}, fired: [R5, R2]}
    - {given: {joven: true, moto: true}, expect: {prima: 150, topada: true, revisar: true}}
    - {given: {joven: true}, expect: {}, undecided: [prima, topada, revisar]}
    - {given: {joven: true, moto: false, prima: 110}, expect: {prima: 110}}
    - {given: {joven: true, moto: false, prima: 900}, error: [prima, CALCULADO]}
- name: an update takes no priority
  rules: |
    REGLA tope PRIORIDAD 100: SI prima > 1000 ENTONCES prima = 1000
  error: [tope]
- name: refraction ends a self-feeding rule
  rules: |
    SI n < 100 ENTONCES n = n + 1
  runs:
    - {given: {"n": 1}, expect: {"n": 2}}
- name: a list that reads itself
  rules: |
    ESTRATEGIA todas PARA animal
    SI animal es carnívoro AND rayas ENTONCES animal es tigre
    SI animal es mamífero AND carne ENTONCES animal es carnívoro
    SI pelo ENTONCES animal es mamífero
  runs:
    - {given: {pelo: true, carne: true, rayas: true}, expect: {animal: [mamífero, carnívoro, tigre]}, fired: [R3, R2, R1]}
- name: a cycle
  rules: |
    OPCIONAL *
    SI temperatura es baja ENTONCES humedad es normal
    SI humedad es normal ENTONCES jugar es sí
    SI jugar es sí ENTONCES temperatura es baja
  runs:
    - {given: {jugar: si}, expect: {temperatura: baja, humedad: normal}, fired: [R3, R1]}
    - {given: {temperatura: baja, humedad: alta}, expect: {}}
- name: a given label never passes for a conclusion
  rules: |
    SI ambiente es nublado ENTONCES jugar es sí
  runs:
    - {given: {ambiente: nublado, jugar: "no"}, expect: {jugar: sí}}
    - {given: {ambiente: soleado, jugar: "no"}, expect: {}}
- name: a default for an input
  rules: |
    POR DEFECTO descuento = 0
    SI precio > 0 ENTONCES total = precio - descuento
  runs:
    - {given: {precio: 100.1, descuento: 100}, expect: {total: 0.1}}
    - {given: {precio: 5}, expect: {descuento: 0, total: 5}}
- name: a flag that nothing raised is false
  rules: |
    SI NO rechazado ENTONCES aprobado
    SI deuda > 10 ENTONCES rechazado
  runs:
    - {given: {deuda: 1}, expect: {aprobado: true}}
    - {given: {deuda: 11}, expect: {rechazado: true}}
- name: specificity
  rules: |
    ESTRATEGIA especificidad
    OPCIONAL pingüino
    SI ave OR avión OR cometa ENTONCES vuela es sí
    SI ave AND pingüino ENTONCES vuela es no
  runs:
    - {given: {ave: true, pingüino: true}, expect: {vuela: "no"}}
    - {given: {ave: true}, expect: {vuela: sí}}
- name: recency
  rules: |
    ESTRATEGIA recencia
    SI fiebre ENTONCES plan es reposo
    SI infección ENTONCES plan es antibiótico
    SI fiebre AND cultivo ENTONCES infección
  runs:
    - {given: {fiebre: true, cultivo: true}, expect: {infección: true, plan: antibiótico}}
- name: confidence, and priority above it
  rules: |
    ESTRATEGIA confianza
    OPCIONAL *
    SI a ENTONCES k es uno (P=3/5=0.6)
    SI b ENTONCES k es dos CON confianza = 0.9, soporte = 0.1
    SI c ENTONCES k es tres CON confianza = 0.9, soporte = 0.2
    REGLA fija PRIORIDAD 1: SI d ENTONCES k es cuatro CON confianza = 0.1
  runs:
    - {given: {a: true, b: true}, expect: {k: dos}}
    - {given: {a: true, b: true, c: true}, expect: {k: tres}}
    - {given: {a: true, c: true, d: true}, expect: {k: cuatro}}
- name: vote
  rules: |
    ESTRATEGIA voto
    OPCIONAL *
    SI a ENTONCES k es uno CON peso = 3
    SI b ENTONCES k es dos CON peso = 2
    SI c ENTONCES k es dos CON peso = 2
  runs:
    - {given: {a: true, b: true}, expect: {k: uno}}
    - {given: {a: true, b: true, c: true}, expect: {k: dos}}
- name: unique
  rules: |
    ESTRATEGIA unica
    REGLA baja: SI x <= 5 ENTONCES k es uno
    REGLA alta: SI x >= 5 ENTONCES k es dos
  runs:
    - {given: {x: 4}, expect: {k: uno}}
    - {given: {x: 5}, error: [baja, alta]}
- name: collect
  rules: |
    ESTRATEGIA todas PARA alertas
    SI edad < 21 ENTONCES alertas es joven
    SI partes > 2 ENTONCES riesgo es alto AND alertas es reincidente
    SI alertas es reincidente ENTONCES revisar
    POR DEFECTO alertas es ninguna
  runs:
    - {given: {edad: 19, partes: 3}, expect: {alertas: [joven, reincidente], riesgo: alto, revisar: true}}
    - {given: {edad: 40, partes: 0}, expect: {alertas: [ninguna]}}
- name: terms and hierarchies
  rules: |
    TERMINO joven: edad < 25
    JERARQUIA moto: (vespa, custom)
    JERARQUIA vehículo: (moto, coche)
    SI tipo es vehículo ENTONCES seguro
    SI tipo es moto AND edad es joven ENTONCES recargo
  runs:
    - {given: {tipo: Vespa, edad: 20}, expect: {seguro: true, recargo: true}}
    - {given: {tipo: coche, edad: 20}, expect: {seguro: true}}
    - {given: {tipo: patinete, edad: 20}, expect: {}}
- name: declarations check inputs
  rules: |
    ATRIBUTO edad: numero ENTRE 18 Y 110 OBLIGATORIO
    ATRIBUTO gen: (AA, Aa, aa)
    ATRIBUTO color: (rojo, verde, ...)
    SI gen es Aa AND edad > 0 AND color no es rojo ENTONCES portador
  runs:
    - {given: {edad: 30, gen: Aa, color: lila}, expect: {portador: true}}
    - {given: {edad: 30, gen: AA, color: lila}, expect: {}}
    - {given: {edad: 300, gen: AA}, error: [edad, "300"]}
    - {given: {gen: AA}, error: [edad]}
    - {given: {edad: 30, gen: Bb}, error: [gen, Bb]}
- name: spreadsheet arithmetic
  rules: |
    SI a + b = 0.3 ENTONCES p
    SI precio * 1.1 <= 110 ENTONCES total = precio * 1.1
    SI c > 0 ENTONCES r = redondear(c, 2) AND s = redondear(-2.5) AND t = suelo(4.35 * precio) AND u = 1 / 3 * 3
  runs:
    - {given: {a: 0.1, b: 0.2, precio: 100, c: 2.675}, expect: {p: true, total: 110, r: 2.68, s: -3, t: 435, u: 1}}
- name: thresholds are exact
  rules: |
    SI x <= 0.30000000000000004 ENTONCES p
    SI x <= 0.3 ENTONCES q
    SI x > 1e-20 AND z = 01 ENTONCES r
  runs:
    - {given: {x: 0.30000000000000004, z: 1}, expect: {p: true, r: true}}
- name: division by zero
  rules: |
    REGLA exento: SI vip ENTONCES nivel es bajo
    REGLA ratio: SI deuda / ingresos > 0.4 ENTONCES nivel es alto
    POR DEFECTO nivel es medio
    SI deuda / ingresos > 0.9 AND ingresos != 0 ENTONCES grave
  runs:
    - {given: {vip: false, deuda: 5, ingresos: 0}, expect: {}, undecided: [nivel]}
    - {given: {vip: true, deuda: 5, ingresos: 0}, expect: {nivel: bajo}}
- name: dates
  rules: |
    SI alta >= 2024-01-31 AND años(nacimiento, alta) < 18 ENTONCES espera = dias(alta, 2024-03-01)
  runs:
    - {given: {alta: "2024-02-01", nacimiento: "2006-02-02"}, expect: {espera: 29}}
    - {given: {alta: "2024-02-01", nacimiento: "2006-02-01"}, expect: {}}
- name: two attributes compared and copied
  rules: |
    SI ingresos > gastos AND origen = [destino] ENTONCES tope = [ingresos]
  runs:
    - {given: {ingresos: 5, gastos: 4, origen: Oviedo, destino: oviedo}, expect: {tope: 5}}
- name: a lone word that names an input is ambiguous
  rules: |
    SI edad > 0 ENTONCES prima = base
  runs:
    - {given: {edad: 1}, expect: {prima: base}}
    - {given: {edad: 1, base: 300}, error: ["[base]"]}
- name: a lone word that names an attribute is ambiguous
  rules: |
    SI base > 0 ENTONCES prima = base
  error: ["[base]"]
- name: text stays text
  rules: |
    SI "a'); DROP TABLE t; --" es "<b>\"x\"</b>" ENTONCES "__class__" es "=1+1 {0} %s"
  runs:
    - {given: {"a'); DROP TABLE t; --": "<b>\"x\"</b>"}, expect: {__class__: "=1+1 {0} %s"}}
- name: an empty file is an empty ruleset
  rules: "# nada\n"
  runs:
    - {given: {a: 1}, expect: {}}
- name: missing data approves nobody
  rules: |
    SI cuota / ingresos > 0.4 ENTONCES rechazado
    SI asnef es sí ENTONCES rechazado
    SI rechazado ENTONCES decision es rechazar
    POR DEFECTO decision es aprobar
  runs:
    - {given: {cuota: 900, asnef: "no"}, expect: {}, undecided: [rechazado, decision]}
    - {given: {cuota: 900, asnef: 1}, expect: {rechazado: true, decision: rechazar}, fired: [R2, R3]}
    - {given: {cuota: 900, ingresos: 3000, asnef: false}, expect: {decision: aprobar}}
    - {given: {cuota: 900, ingresos: 0, asnef: S}, expect: {rechazado: true, decision: rechazar}}
    - {given: {cuota: 900, ingresos: 3000, asnef: quizá}, error: [asnef, quizá]}
- name: a number that no rule gave disables no limit
  rules: |
    SI edad < 25 ENTONCES recargo = 50
    SI base + recargo > 500 ENTONCES decision es revisar
    POR DEFECTO decision es aceptar
  runs:
    - {given: {edad: 40, base: 900}, expect: {}, undecided: [decision]}
- name: a cap and what follows from it
  rules: |
    SIEMPRE prima = 1800
    SI prima > 1000 ENTONCES prima = 1000 AND topada AND total = prima * 1.1
  runs:
    - {given: {}, expect: {prima: 1000, topada: true, total: 1100}}
- name: numbers in a cycle
  rules: |
    POR DEFECTO prima = 1800
    SIEMPRE total = prima * 1.1
    SI total > 1000 ENTONCES prima = 900
  error: [prima, total]
- name: SIEMPRE would hide a rule
  rules: |
    SIEMPRE prima = 300
    SI edad < 25 ENTONCES prima = 900
  error: [POR DEFECTO]
- name: a default is no base for a sum
  rules: |
    ESTRATEGIA suma PARA puntos
    POR DEFECTO puntos = 600
    SI propietario ENTONCES puntos = 10
  error: [SIEMPRE]
- name: a missing input that cannot matter
  rules: |
    SI vip ENTONCES tarifa es baja
    SI tipo es moto AND cilindrada > 500 ENTONCES tarifa es alta
    POR DEFECTO tarifa es media
  runs:
    - {given: {vip: true}, expect: {tarifa: baja}}
    - {given: {vip: false, tipo: coche}, expect: {tarifa: media}}
    - {given: {vip: false, tipo: moto}, expect: {}, undecided: [tarifa]}
- name: a winner whose value cannot be worked out
  rules: |
    SI edad < 25 ENTONCES prima = valor * 0.08
    POR DEFECTO prima = 300
  runs:
    - {given: {edad: 20}, expect: {}, undecided: [prima]}
    - {given: {edad: 30}, expect: {prima: 300}}
- name: no conclusion is not doubt
  rules: |
    SI edad < 25 ENTONCES riesgo es alto
    SI riesgo es alto ENTONCES prima = 900
    SI riesgo no es alto ENTONCES prima = 500
    POR DEFECTO prima = 300
  runs:
    - {given: {edad: 40}, expect: {prima: 300}}
- name: a scorecard, and the best discount
  rules: |
    ESTRATEGIA suma PARA puntos
    ESTRATEGIA maximo PARA descuento
    SI pulso > 130 ENTONCES puntos = 3
    SI temperatura <= 35 ENTONCES puntos = 3
    SI pulso > 0 ENTONCES descuento = 5
    SI pulso > 100 ENTONCES descuento = 10
  runs:
    - {given: {pulso: 140, temperatura: 34}, expect: {puntos: 6, descuento: 10}}
    - {given: {pulso: 70, temperatura: 36}, expect: {puntos: 0, descuento: 5}}
    - {given: {pulso: 70}, expect: {descuento: 5}, undecided: [puntos]}
- name: an empty list
  rules: |
    ESTRATEGIA todas PARA motivos
    SI edad < 18 ENTONCES motivos es menor
    SI deuda > 10 ENTONCES motivos es moroso
    SI motivos no es menor ENTONCES adulto
    SI motivos no es desconocido ENTONCES decision es rechazar
    POR DEFECTO decision es aprobar
  runs:
    - {given: {edad: 30, deuda: 0}, expect: {adulto: true, decision: aprobar}}
    - {given: {edad: 17, deuda: 0}, expect: {motivos: [menor], decision: rechazar}}
    - {given: {edad: 17}, expect: {decision: rechazar}, undecided: [motivos]}
- name: observed and calculated
  rules: |
    OBSERVADO siniestros
    CALCULADO riesgo
    SI novel ENTONCES siniestros = 1
    POR DEFECTO siniestros = 0
    SI siniestros > 0 ENTONCES riesgo es alto
    SI riesgo es alto ENTONCES revisar
  runs:
    - {given: {siniestros: 6, novel: false, riesgo: bajo}, expect: {riesgo: alto, revisar: true}}
    - {given: {novel: false, riesgo: alto}, expect: {siniestros: 0}}
- name: a lone default still predicts on labelled data
  rules: |
    POR DEFECTO jugar es sí
  runs:
    - {given: {jugar: "no"}, expect: {jugar: sí}}
- name: a value that names an input is ambiguous until quoted
  rules: |
    SI envío no es tarjeta ENTONCES revisar
    SI deuda > 0 ENTONCES motivo es "deuda"
  runs:
    - {given: {envío: ES, tarjeta: ES, deuda: 1}, error: ["[tarjeta]"]}
    - {given: {envío: tarjeta, deuda: 1}, expect: {motivo: deuda}}
- name: a thousands point in a rule
  rules: |
    SI base <= 20.200 ENTONCES tipo = 24
  error: ["20200"]
- name: a decimal comma among arguments
  rules: |
    SIEMPRE descuento = min(base * 0,15, 50)
  error: ["0.15"]
- name: a missing ENTONCES
  rules: |
    SI a > 1 ENTONCES b = 2
    SI edad < 25 riesgo es alto
  error: ["2", ENTONCES]
- name: a decimal comma in a rule
  rules: |
    SI edad < 25 ENTONCES prima = edad * 1,5
  error: ["1,5", "1.5"]
- name: kinds that disagree
  rules: |
    SI edad < 25 ENTONCES a
    SI edad es mayor ENTONCES b
  error: [edad]
- name: a value outside its declared list
  rules: |
    ATRIBUTO ambiente: (soleado, nublado)
    SI ambiente es soleao ENTONCES a
  error: [soleao, soleado]
- name: one name for two rules
  rules: |
    REGLA doble: SI a ENTONCES b
    REGLA doble: SI c ENTONCES d
  error: [doble]
