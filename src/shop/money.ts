// An order's amounts are in ISO 4217's minor units. `Intl` would do, but it shows the decimals that people
// use, and for the forint, say, those are fewer.
const NO_DECIMALS = 'BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF'.split(' ');
const THREE_DECIMALS = 'BHD IQD JOD KWD LYD OMR TND'.split(' ');
const FOUR_DECIMALS = ['CLF', 'UYW'];

export const decimalsOf = (currency: string) =>
  NO_DECIMALS.includes(currency)
    ? 0
    : THREE_DECIMALS.includes(currency)
      ? 3
      : FOUR_DECIMALS.includes(currency)
        ? 4
        : 2;

// A format is slow to make, and there are only so many currencies.
const formats = new Map<string, Intl.NumberFormat>();

export function formatMoney(minorUnits: number, currency: string) {
  const digits = decimalsOf(currency);
  if (!formats.has(currency))
    formats.set(
      currency,
      new Intl.NumberFormat('en', { style: 'currency', currency, minimumFractionDigits: digits }),
    );
  return formats.get(currency)!.format(minorUnits / 10 ** digits);
}
