"""What a project learns from each control of its labelling config, in words."""

from tutee.core.label_config import Control, Targets
from tutee.core.schema import Question

_NAMED_OPTIONS = 30


def describe_targets(kind: str, targets: Targets) -> list[str]:
    """A line for each control, with what it depends on, and for a question how a blank is read."""
    questions = {question.name: question for question in targets.schema.questions}
    lines = []
    for control in targets.controls:
        source = f"from {tag_of(control)}{_options(control)}"
        if control.type == "relation":
            lines.append(f"relations {source} between the predicted spans")
        elif control.name in questions:
            lines.append(_describe_question(questions[control.name], source, control))
        elif targets.schema.tags and not control.label_names:
            lines.append(f"parts of speech {source}")
        else:
            lines.append(f"{kind} {source} on the text in {control.text.value}")
    marked = {control.to_name for control in targets.controls}
    if others := [text.value for text in targets.texts if text.name not in marked]:
        lines.append(f"reading {', '.join(others)} too")
    return lines


def tag_of(control: Control) -> str:
    return f"<{control.tag}>" if control.type == "relation" else f'<{control.tag} name="{control.name}">'


def _options(control: Control) -> str:
    names = list(control.label_names if control.marks_spans else control.labels.values())
    more = f" and {len(names) - _NAMED_OPTIONS:,} more" if len(names) > _NAMED_OPTIONS else ""
    return f" ({', '.join(names[:_NAMED_OPTIONS])}{more})" if names else ""


def _describe_question(question: Question, source: str, control: Control) -> str:
    line = f"{'several answers' if question.multiple else 'one answer'} {source}"
    if question.span_labels is None:
        line += f" on the text in {control.text.value}"
    else:
        line += f" on each predicted span of {', '.join(question.span_labels)}"
    for condition in question.conditions:
        answers = " or ".join(condition.answers) or "answered"
        line += f", only when {condition.question} is {'' if condition.selected else 'not '}{answers}"
    return line + ('; left blank, it means "none"' if question.blank_is_none else "; left blank, it is not an answer")
