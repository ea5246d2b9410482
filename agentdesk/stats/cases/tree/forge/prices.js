const CENTS = { ore: 150, coal: 40, iron: 400, steel: 1100 };

export function priceOf(item) {
  return CENTS[item];
}
