// The page's link to the server, which owns the work. The page sends edits, and shows the state.

const POLL_GAP = 80;
const RETRY_GAP = 500;
const READING_TIME = 5000;
const PATIENCE = 3; // failures in a row, before the user is told

export let state = null;
export const link = { pending: 0, error: null, failures: 0 };
export const isOutOfReach = () => link.failures >= PATIENCE;
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

let render, isDue;
export const onRefresh = (listener) => (render = listener);

// However many things ask for it in one turn, the page is filled in once.
export function refresh() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    if (state) render();
  });
}

let refusal = {};

// `about` names what was refused. The message goes when that is next taken, or once it has had time
// to be read and anything else is.
export function report(error, about = null) {
  link.error = error?.message ?? error;
  refusal = { about, time: performance.now() };
  refresh();
}

function noteTaken(about) {
  if (about === refusal.about || performance.now() - refusal.time > READING_TIME) link.error = null;
}

// Asking again may well succeed: the network failed, or the work changed meanwhile.
class Passing extends Error {}
const isPassing = (error) => error instanceof Passing || error instanceof TypeError; // as a cut reply is

export async function request(path, options) {
  const unanswered = () => {
    throw new Passing();
  };
  const response = await fetch(path, options).catch(unanswered);
  if (response.ok) return response;
  const { error } = await response.json().catch(unanswered);
  throw new (response.status === 409 ? Passing : Error)(error);
}

export const lookUp = (job, name, query = {}) =>
  request(`${job}/look-up/${name}?${new URLSearchParams(query)}`);
export const lookUpJson = async (...given) => (await lookUp(...given)).json();

function accept(next) {
  if (!state || next.revision >= state.revision) state = next;
}

// It is sent until it is answered, with an id by which the server does it only once.
export async function post(path, body = {}) {
  const address = `${path}?id=${crypto.randomUUID()}`;
  for (;;) {
    try {
      const response = await request(address, { method: "POST", body: JSON.stringify(body) });
      return accept(await response.json());
    } catch (error) {
      if (!isPassing(error)) throw error;
      await sleep(RETRY_GAP);
    }
  }
}

export async function watch() {
  for (;;) {
    // A hidden tab leaves the browser's few connections to the one in use.
    if (state && document.hidden)
      await new Promise((wake) => addEventListener("visibilitychange", wake, { once: true }));
    try {
      accept(await (await request(`state?after=${state?.revision ?? -1}`)).json());
      link.failures = 0;
    } catch {
      link.failures++;
    }
    refresh();
    await sleep(link.failures ? RETRY_GAP : POLL_GAP);
  }
}

let queue = Promise.resolve();
const newest = new Map(); // of each gesture's edits; those that it overtakes are not sent

export const subjectOf = ({ kind, key, values = {} }) => [kind, key, ...Object.keys(values)].join();

// Requests that change the work go one at a time, in order. Resolves to whether it was taken.
export function send(action, body = {}, job = state.job) {
  if (body.gesture) newest.set(body.gesture, body);
  link.pending++;
  refresh();
  queue = queue.then(async () => {
    try {
      if (body.gesture && newest.get(body.gesture) !== body) return false;
      await post(`${job}/${action}`, body);
      noteTaken(subjectOf(body));
      return true;
    } catch (error) {
      report(error, subjectOf(body));
      return false;
    } finally {
      link.pending--;
      refresh();
    }
  });
  return queue;
}

export const edit = (kind, fields = {}) => send("edit", { kind, ...fields });
export const set = (values) => edit("Set", { values });
export const whenSent = () => queue;

// Returns a function that takes the key of what is wanted, and loads it unless it has been.
// One load runs at a time. One that fails in passing is tried again at the next refresh.
export function keptCurrent(load) {
  let wanted, loaded, running;
  async function catchUp() {
    while (JSON.stringify(wanted) !== loaded) {
      const key = wanted;
      try {
        await load(key);
      } catch (error) {
        if (isPassing(error)) {
          if (key === wanted) return;
          continue;
        }
        report(error);
      }
      loaded = JSON.stringify(key);
    }
  }
  return (key) => {
    if (JSON.stringify(key) !== JSON.stringify(wanted)) wanted = key;
    return (running ??= catchUp().finally(() => (running = null)));
  };
}
