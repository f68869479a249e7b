"""Small DMN models, written from their parts."""

from xml.sax.saxutils import escape, quoteattr

TYPES = """
<itemDefinition name="tLine"><itemComponent name="price"><typeRef>number</typeRef></itemComponent>
<itemComponent name="kind"><typeRef>string</typeRef></itemComponent></itemDefinition>
<itemDefinition name="tLines" isCollection="true"><typeRef>tLine</typeRef></itemDefinition>
<itemDefinition name="tNumbers" isCollection="true"><typeRef>number</typeRef></itemDefinition>
"""
INPUTS = {
    **{"a": "number", "b": "number", "p": "boolean", "q": "boolean", "s": "string", "t": "string"},
    **{"d": "date", "e": "date", "lines": "tLines", "marks": "tNumbers"},
}


def literal(text):
    return f"<literalExpression><text>{escape(text)}</text></literalExpression>"


def table(policy, inputs, rows, outputs=("",), values="", default=""):
    name, _, aggregation = policy.partition(":")
    head = f'<decisionTable hitPolicy="{name}"' + f' aggregation="{aggregation}"' * bool(aggregation) + ">"
    head += "".join(
        f"<input><inputExpression><text>{escape(each)}</text></inputExpression></input>" for each in inputs
    )
    extra = f"<outputValues><text>{values}</text></outputValues>" * bool(values)
    extra += f"<defaultOutputEntry><text>{default}</text></defaultOutputEntry>" * bool(default)
    head += "".join("<output" + f' name="{each}"' * bool(each) + f">{extra}</output>" for each in outputs)
    tags = ["inputEntry"] * len(inputs) + ["outputEntry"] * len(outputs)
    for row in rows:
        cells = (f"<{tag}><text>{escape(cell)}</text></{tag}>" for tag, cell in zip(tags, row, strict=True))
        head += f"<rule>{''.join(cells)}</rule>"
    return head + "</decisionTable>"


def model(decisions, inputs=INPUTS, more="", chained=True, namespace="urn:test"):
    """Each decision is FEEL or XML. It requires every input and, if `chained`, the decisions before it."""
    parts, needs = [more, TYPES], ""
    for at, (name, kind) in enumerate(inputs.items()):
        named = f"name={quoteattr(name)}"
        parts.append(f'<inputData id="i{at}" {named}><variable {named} typeRef="{kind}"/></inputData>')
        needs += f'<informationRequirement><requiredInput href="#i{at}"/></informationRequirement>'
    for at, (name, logic) in enumerate(decisions.items()):
        named, body = f"name={quoteattr(name)}", logic if logic.startswith("<") else literal(logic)
        parts.append(f'<decision id="d{at}" {named}><variable {named}/>{needs}{body}</decision>')
        needs += (
            f'<informationRequirement><requiredDecision href="#d{at}"/></informationRequirement>' * chained
        )
    opening = (
        f'<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" name="m" namespace="{namespace}">'
    )
    return f"{opening}{''.join(parts)}</definitions>"
