/** ln Γ(x) for x > 0: Stirling's series, after shifting x to where that is exact in doubles. */
function logGamma(x: number): number {
  let [z, product] = [x, 1];
  for (; z < 15; z++) product *= z;
  const w = 1 / (z * z);
  const series = (1 / 12 - w * (1 / 360 - w * (1 / 1260 - w * (1 / 1680 - w / 1188)))) / z;
  return (z - 0.5) * Math.log(z) - z + Math.log(2 * Math.PI) / 2 + series - Math.log(product);
}

/** The regularised incomplete beta function, by its continued fraction. */
function incompleteBeta(x: number, a: number, b: number): number {
  if (x <= 0) return 0;
  if (x > (a + 1) / (a + b + 2)) return 1 - incompleteBeta(1 - x, b, a);
  let [fraction, c, d] = [1, 1, 0];
  for (let n = 1; n < 10_000; n++) {
    const m = Math.floor(n / 2);
    const top = n % 2 === 0 ? m * (b - m) * x : -(a + m) * (a + b + m) * x;
    const term = top / ((a + n - 1) * (a + n));
    d = 1 / (1 + term * d || 1e-300);
    c = 1 + term / c || 1e-300;
    fraction *= c * d;
    if (Math.abs(c * d - 1) < 1e-15) break;
  }
  const logFront = logGamma(a + b) - logGamma(a) - logGamma(b) + a * Math.log(x) + b * Math.log1p(-x);
  return Math.exp(logFront) / (a * fraction);
}

/** The two-sided p-value of Student's t. */
export const twoSidedP = (t: number, df: number): number => incompleteBeta(df / (df + t * t), df / 2, 0.5);

const criticalValues = new Map<number, number>();

/** How many standard errors a 95% interval reaches to each side. */
export function t95(df: number): number {
  let critical = criticalValues.get(df);
  if (critical === undefined) {
    let [low, high] = [1.9, 13];
    while (high - low > 1e-13) {
      const middle = (low + high) / 2;
      if (twoSidedP(middle, df) > 0.05) low = middle;
      else high = middle;
    }
    critical = (low + high) / 2;
    criticalValues.set(df, critical);
  }
  return critical;
}
