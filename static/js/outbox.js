// Actions on their way to the server: kept in the browser until it has answered, and sent one at a time, in order.
import { csrfToken } from "./forms.js";

const TIMEOUT = 20_000;
const LONGEST_PAUSE = 4_000;
// A redirect, which leads to the sign-in page, shows as status 0.
const TROUBLES = { 0: "signed-out", 403: "signed-out", 404: "removed" };

export class Outbox {
  // `extras` gives the fields that are worked out only when an action is sent.
  constructor({ url, prefix, user, extras = () => ({}), onAnswer, onChange }) {
    Object.assign(this, { url, prefix, user, extras, onAnswer, onChange });
    this.trouble = null; // or "unreachable", "signed-out" or "removed"
    this.failures = 0;
    this.clock = 0;
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
    this.actions = keys.sort().map((key) => JSON.parse(localStorage.getItem(key)));
    addEventListener("online", () => this.send());
  }

  // Those that the server is expected to take.
  get sendable() {
    return this.actions.filter(({ isStuck }) => !isStuck);
  }

  add(action, { keep = true } = {}) {
    this.clock = Math.max(this.clock + 1, Date.now());
    action.key = `${this.prefix}${this.clock}:${action.token}`;
    this.actions.push(action);
    this.send();
    // A key for each action, so that two tabs never overwrite each other's.
    if (keep) localStorage.setItem(action.key, JSON.stringify(action));
  }

  async send() {
    if (this.isSending || !this.actions.length) return;
    this.isSending = true;
    clearTimeout(this.retry);
    const [action] = this.actions;
    const answer = await this.post(action);
    this.isSending = false;
    if (answer) {
      this.failures = 0;
      this.actions.shift();
      localStorage.removeItem(action.key);
      this.onAnswer(action, answer);
      this.send();
    } else this.retry = setTimeout(() => this.send(), Math.min(250 * 2 ** this.failures++, LONGEST_PAUSE));
    this.onChange();
  }

  body({ action, sample, token, seen, spans = [], comment, seconds }, extras) {
    const fields = { action, sample, token, seen, spans: JSON.stringify(spans), comment, seconds, user: this.user, csrfmiddlewaretoken: csrfToken(), ...extras };
    return new URLSearchParams(Object.entries(fields).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one])));
  }

  async post(action) {
    const body = this.body(action, this.extras(action));
    try {
      const response = await fetch(this.url, { method: "POST", body, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT) });
      const answer = response.ok ? await response.json() : null;
      if (answer) this.answeredAt = response.headers.get("Weaksup-Time");
      this.trouble = answer ? null : (TROUBLES[response.status] ?? "unreachable");
      if (response.status === 500) this.postpone(action.sample);
      return answer;
    } catch {
      this.trouble = "unreachable";
      return null;
    }
  }

  // One action that the server fails on must not hold up those on other samples.
  postpone(sample) {
    for (const action of this.actions) action.isStuck ||= action.sample === sample && sample !== 0;
    this.actions.sort((a, b) => (a.sample === sample) - (b.sample === sample));
  }
}
