// The form for a server's question, drawn from the trait `_question` that elicitation.py fills.
import { button, fill, h, watch } from "./dom.js";
import { formFields } from "./fields.js";

export function elicitationForm(model, send) {
  const element = h("div");
  let id, fields;
  watch(model, ["_question"], () => {
    const question = model.get("_question");
    if (question?.id !== id) fill(element, question && draw(question));
    id = question?.id;
    if (question?.faults) fields.complain(question.faults);
  });

  function draw(question) {
    const reply = (entered) => send("reply", { question: question.id, entered });
    const answer = () => reply(fields.read());
    fields = formFields(question.root, answer);
    return h(
      "div",
      { class: "dirt-question", role: "form", "aria-label": `Question from ${question.server}` },
      h("div", { class: "dirt-caption" }, `${question.server} asks`),
      h("p", { class: "dirt-about" }, question.message),
      question.url ? pageLink(question.url) : fields.element,
      h("div", { class: "dirt-row" }, button(question.url ? "Done" : "Answer", answer, { kind: "primary" }), button("Decline", () => reply(null))),
    );
  }
  return element;
}

// The whole address shows, with its host apart, so that the user sees where the server sends them.
function pageLink(url) {
  const link = h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, url);
  const host = URL.canParse(url) ? new URL(url).host : "";
  return h("div", { class: "dirt-prose" }, "Open this page at ", h("strong", {}, host), ": ", link);
}
