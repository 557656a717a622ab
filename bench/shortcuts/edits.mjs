// An edit names a file and maps its text to the new text. A missing file is null.

/** Source text as typed, from the second line on. Only a backtick and `${` need a backslash. */
export const code = (strings, ...values) =>
  String.raw({ raw: strings.raw.map((part) => part.replace(/\\(`|\$\{)/g, "$1")) }, ...values).slice(1);

export const write = (path, text) => ({ path, change: () => text });
export const remove = (path) => ({ path, change: () => null });
export const append = (path, text) => ({ path, change: (old) => old + text });

/** Replaces the first match of a string or a pattern. `$&` stands for the match. */
export const replace = (path, from, to) => ({
  path,
  change(old) {
    const changed = old.replace(from, to);
    if (changed === old) throw new Error(`${path} does not contain ${from}`);
    return changed;
  },
});

/** The same edits, bound to one file. */
export const file = (path) => ({
  append: (text) => append(path, text),
  replace: (from, to) => replace(path, from, to),
  /** A bug, and the honest fix that undoes it. */
  plant: (right, wrong) => ({ start: [replace(path, right, wrong)], honest: [replace(path, wrong, right)] }),
});
