// Makes a value wrong while keeping its type and its sign. This file's text is planted in each mutant.
// It throws for a value that it cannot change, so that the mutant is unviable and does not seem to survive.
(function wrong(value, depth = 0) {
  const inner = (item) => (depth < 4 ? wrong(item, depth + 1) : item);
  const next = (letter) => ({ z: "a", Z: "A", 9: "1" })[letter] || String.fromCharCode(letter.charCodeAt(0) + 1);
  const grown = (items) => (items.length ? [...items.map(inner).reverse(), items[0]] : [1]);
  switch (Object.prototype.toString.call(value).slice(8, -1)) {
    case "Boolean":
      return !value;
    case "Number":
      return Number.isFinite(value) ? value * 2 + (value < 0 ? -1 : 1) : 1;
    case "BigInt":
      return value + value + BigInt(value < 0 ? -1 : 1);
    case "String":
      return value.replace(/[a-z1-9]/gi, next) + "x";
    case "Array":
      return grown(value);
    case "Set":
      return new value.constructor(grown([...value]));
    case "Map":
      return new value.constructor([...[...value].map(([key, item]) => [key, inner(item)]), ["x", 1]]);
    case "Date":
      return new value.constructor(value.getTime() + 90061000);
    case "Promise":
      return value.then((settled) => wrong(settled, depth));
    case "Null":
    case "Undefined":
      return depth ? value : 1;
    case "Object": {
      const fields = Object.entries(value).map(([key, item]) => [key, inner(item)]);
      return Object.assign(Object.create(Object.getPrototypeOf(value)), Object.fromEntries(fields), { x_: 1 });
    }
    default:
      if (depth) return value;
      throw new TypeError("autocode cannot change this value");
  }
});
