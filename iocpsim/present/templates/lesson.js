/** One idea of the lesson. Its picture waits, at the moment of the question, for a prediction. */
class Idea {
  constructor(section) {
    Object.assign(this, { section, exhibit: new Exhibit(section.querySelector(".exhibit")) });
    this.choices = [...section.querySelectorAll(".choices button")];
    for (const button of [...this.choices, section.querySelector(".skip")]) button.onclick = () => this.answer(button);
    this.ask(!this.exhibit.isInAddress);
    if (!this.exhibit.isInAddress) this.exhibit.player.goTo(1e6 * section.dataset.askedAtMs);
  }

  ask(isOpen) {
    this.section.classList.toggle("unanswered", isOpen);
    this.section.querySelector(".controls").inert = isOpen;
    for (const button of this.choices) button.disabled = !isOpen;
  }

  answer(button) {
    const [told, isRight] = [this.section.querySelector(".told"), "right" in button.dataset];
    button.classList.add("chosen");
    told.querySelector(".ruling").textContent = isRight ? "Right." : this.choices.includes(button) ? "Not quite." : "";
    this.ask(false);
    told.focus({ preventScroll: true });
    this.exhibit.change("then" in this.section.dataset ? { chosen: Number(this.section.dataset.then) } : {});
    this.exhibit.play();
  }
}

const ideas = Object.fromEntries([...document.querySelectorAll(".idea")].map((section) => [section.id, new Idea(section)]));
