// Stand-ins for the inexact built-in functions. They use only operations that have one right result, so every right
// driver gives the same bits. They keep close to the true functions, so that a kernel takes its usual paths, but are
// no reference for them. They have no loops and never depend on a denormal.
//
// A kernel gets only the paragraphs that it needs, for float or for double: `real` is that type, `bits` the unsigned
// integer of its size, and FRACTION_BITS and BIAS describe its format.

int own_exponent(real x) { return (int)(as_bits(x) >> FRACTION_BITS & (2 * BIAS + 1)) - BIAS; }

int own_is_ordinary(real x) { return own_exponent(x) > -BIAS && own_exponent(x) <= BIAS; }

real own_flushed(real x) { return own_exponent(x) == -BIAS ? as_real(as_bits(x) >> FRACTION_BITS << FRACTION_BITS) : x; }

// From 1 up to 2.
real own_fraction(real x) { return as_real((as_bits(x) & (((bits)1 << FRACTION_BITS) - 1)) | (bits)BIAS << FRACTION_BITS); }

real own_scaled(real x, int power) {
  int exponent = own_exponent(x) + power;
  return !own_is_ordinary(x) ? own_flushed(x)
       : exponent > BIAS ? copysign((real)INFINITY, x)
       : exponent <= -BIAS ? 0.0 : as_real(as_bits(x) + ((bits)power << FRACTION_BITS));
}

// What x * y falls short of the target by. The products of halves are exact.
real own_shortfall(real target, real x, real y) {
  int low = FRACTION_BITS / 2 + 1;
  real x1 = as_real(as_bits(x) >> low << low), x2 = x - x1, y1 = as_real(as_bits(y) >> low << low), y2 = y - y1;
  return target - x1 * y1 - x1 * y2 - x2 * y1 - x2 * y2;
}

real own_divide(real x, real y) {
  real sign = copysign(1.0, x) * copysign(1.0, y);
  if (!own_is_ordinary(x) || !own_is_ordinary(y)) {
    int order = own_exponent(x) - own_exponent(y);
    return x != x || y != y || order == 0 ? (real)NAN : order > 0 ? sign * (real)INFINITY : sign * 0.0;
  }
  real above = own_fraction(x), below = own_fraction(y), inverse = 1.411765 - 0.470588 * below;
  inverse = inverse * (2.0 - below * inverse);
  inverse = inverse * (2.0 - below * inverse);
  inverse = inverse * (2.0 - below * inverse);
  real quotient = above * inverse;
  quotient = quotient + own_shortfall(above, quotient, below) * inverse;
  return own_scaled(sign * quotient, own_exponent(x) - own_exponent(y));
}

real own_recip(real x) { return own_divide(1.0, x); }

real own_sqrt(real x) {
  x = own_flushed(x);
  if (x < 0.0 || !own_is_ordinary(x)) return x < 0.0 ? (real)NAN : x;
  int odd = own_exponent(x) & 1;
  real square = own_fraction(x) * (1 + odd), inverse = 1.1 - 0.16 * square;
  inverse = inverse * (1.5 - 0.5 * square * inverse * inverse);
  inverse = inverse * (1.5 - 0.5 * square * inverse * inverse);
  inverse = inverse * (1.5 - 0.5 * square * inverse * inverse);
  inverse = inverse * (1.5 - 0.5 * square * inverse * inverse);
  real root = square * inverse;
  return own_scaled(root + own_shortfall(square, root, root) * 0.5 * inverse, (own_exponent(x) - odd) / 2);
}

real own_rsqrt(real x) { return own_recip(own_sqrt(x)); }

real own_hypot(real x, real y) {
  real longer = fabs(x) > fabs(y) ? fabs(x) : fabs(y), ratio = own_divide(fabs(x) > fabs(y) ? y : x, longer);
  return own_is_ordinary(longer) ? longer * own_sqrt(1.0 + ratio * ratio) : longer;
}

real own_mad(real x, real y, real z) { return own_flushed(x * y) + z; }

real own_mix(real x, real y, real share) { return own_mad(y - x, share, x); }

real own_smoothstep(real low, real high, real x) {
  real share = own_divide(x - low, high - low);
  return share < 0.0 ? 0.0 : share > 1.0 ? 1.0 : share * share * (3.0 - 2.0 * share);
}

real own_degrees(real x) { return x * 57.29577951308232; }

real own_radians(real x) { return x * 0.017453292519943295; }

real own_small_expm1(real x) {
  return x * (1.0 + x * (0.5 + x * (0.16666666666666666 + x * (
    0.041666666666666664 + x * (0.008333333333333333 + x * (0.001388888888888889 + x * (
    0.0001984126984126984 + x * (2.48015873015873e-05 + x * (2.7557319223985893e-06 + x * (
    2.755731922398589e-07 + x * (2.505210838544172e-08 + x * 2.08767569878681e-09)))))))))));
}

real own_exp2(real x) {
  if (!(fabs(x) < 2 * BIAS)) return x < 0.0 ? 0.0 : x * (real)INFINITY;
  return own_scaled(1.0 + own_small_expm1((x - rint(x)) * 0.6931471805599453), (int)rint(x));
}

real own_exp(real x) { return own_exp2(x * 1.4426950408889634); }

real own_exp10(real x) { return own_exp2(x * 3.321928094887362); }

real own_expm1(real x) { return fabs(x) < 0.35 ? own_small_expm1(x) : own_exp(x) - 1.0; }

real own_log2(real x) {
  x = own_flushed(x);
  if (x < 0.0 || !own_is_ordinary(x)) return x < 0.0 ? (real)NAN : x == 0.0 ? -(real)INFINITY : x;
  int halved = own_fraction(x) > 1.4142;
  real near = own_fraction(x) * (halved ? 0.5 : 1.0), s = own_divide(near - 1.0, near + 1.0), q = s * s;
  return own_exponent(x) + halved + 2.8853900817779268 * s * (1.0 + q * (0.3333333333333333 + q * (0.2 + q * (
    0.14285714285714285 + q * (0.1111111111111111 + q * (0.09090909090909091 + q * (
    0.07692307692307693 + q * (0.06666666666666667 + q * (0.058823529411764705 + q *
    0.05263157894736842)))))))));
}

real own_log(real x) { return own_log2(x) * 0.6931471805599453; }

real own_log10(real x) { return own_log2(x) * 0.3010299956639812; }

real own_log1p(real x) {
  real sum = 1.0 + x;
  return sum == 1.0 ? x : own_log(sum) * (fabs(x) < 1.0 ? own_divide(x, sum - 1.0) : 1.0);
}

real own_powr(real x, real y) { return own_exp2(y * own_log2(x)); }

real own_pow(real x, real y) {
  if (y == 0.0 || x == 1.0) return 1.0;
  real size = x < 0.0 && rint(y) != y ? (real)NAN : own_powr(fabs(x), y);
  return rint(y) == y && rint(y * 0.5) != y * 0.5 ? copysign(size, x) : size;
}

real own_pown(real x, int power) { return own_pow(x, (real)power); }

real own_rootn(real x, int degree) {
  real size = own_exp2(own_divide(own_log2(fabs(x)), (real)degree));
  return degree & 1 ? copysign(size, x) : x < 0.0 || degree == 0 ? (real)NAN : size;
}

real own_cbrt(real x) { return own_rootn(x, 3); }

real own_sinpi(real x) {
  real turn = x - 2.0 * rint(x * 0.5);
  real angle = 3.141592653589793 * (fabs(turn) > 0.5 ? copysign(1.0, turn) - turn : turn), q = angle * angle;
  real sine = angle * (1.0 + q * (-0.16666666666666666 + q * (0.008333333333333333 + q * (
    -0.0001984126984126984 + q * (2.7557319223985893e-06 + q * (-2.505210838544172e-08 + q * (
    1.6059043836821613e-10 + q * (-7.647163731819816e-13 + q * (2.8114572543455206e-15 + q *
    -8.22063524662433e-18)))))))));
  return fabs(sine) > 1.0 ? copysign(1.0, sine) : sine;
}

real own_cospi(real x) { return own_sinpi(0.5 - fabs(x - 2.0 * rint(x * 0.5))); }

real own_tanpi(real x) { return own_divide(own_sinpi(x), own_cospi(x)); }

real own_turns(real angle) { return own_flushed(angle * 0.3183098861837907); }

real own_sin(real x) { return own_sinpi(own_turns(x)); }

real own_cos(real x) { return own_cospi(own_turns(x)); }

real own_tan(real x) { return own_tanpi(own_turns(x)); }

real own_sincos(real x, real *cosine) {
  *cosine = own_cos(x);
  return own_sin(x);
}

real own_atan(real x) {
  real inside = fabs(x) > 1.0 ? own_recip(fabs(x)) : fabs(x);
  real small = inside > 0.4142 ? own_divide(inside - 1.0, inside + 1.0) : inside, q = small * small;
  real angle = (inside > 0.4142 ? 0.7853981633974483 : 0.0) + small * (1.0 + q * (-0.3333333333333333 + q * (0.2 + q * (
    -0.14285714285714285 + q * (0.1111111111111111 + q * (-0.09090909090909091 + q * (
    0.07692307692307693 + q * (-0.06666666666666667 + q * (0.058823529411764705 + q * (
    -0.05263157894736842 + q * (0.047619047619047616 + q * -0.043478260869565216)))))))))));
  return copysign(fabs(x) > 1.0 ? 1.5707963267948966 - angle : angle, x);
}

real own_atan2(real y, real x) {
  real angle = own_flushed(y) == 0.0 && x == x ? 0.0 : own_atan(own_divide(y, x));
  return copysign(1.0, x) < 0.0 ? angle + copysign(3.141592653589793, y) : angle;
}

real own_asin(real x) { return own_atan2(x, own_sqrt((1.0 - x) * (1.0 + x))); }

real own_acos(real x) { return own_atan2(own_sqrt((1.0 - x) * (1.0 + x)), x); }

real own_atanpi(real x) { return own_turns(own_atan(x)); }

real own_atan2pi(real y, real x) { return own_turns(own_atan2(y, x)); }

real own_asinpi(real x) { return own_turns(own_asin(x)); }

real own_acospi(real x) { return own_turns(own_acos(x)); }

real own_sinh(real x) { return 0.5 * (own_expm1(x) - own_expm1(-x)); }

real own_cosh(real x) { return 0.5 * (own_exp(x) + own_exp(-x)); }

real own_tanh(real x) {
  real grown = own_expm1(2.0 * x);
  return fabs(x) > 20.0 ? copysign(1.0, x) : own_divide(grown, grown + 2.0);
}

real own_asinh(real x) {
  real size = fabs(x);
  return copysign(own_log1p(size + size * own_divide(size, 1.0 + own_hypot(size, 1.0))), x);
}

real own_acosh(real x) { return own_log(x + own_sqrt(x - 1.0) * own_sqrt(x + 1.0)); }

real own_atanh(real x) { return 0.5 * (own_log1p(x) - own_log1p(-x)); }

// Abramowitz and Stegun, 7.1.26.
real own_erfc(real x) {
  real t = own_recip(1.0 + 0.3275911 * fabs(x));
  real tail = own_exp(-x * x) * t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
  return x < 0.0 ? 2.0 - tail : tail;
}

real own_erf(real x) { return fabs(x) < 0.01 ? x * 1.1283791670955126 : 1.0 - own_erfc(x); }

// Stirling's series, after small arguments are moved up and negative ones are reflected.
real own_lgamma(real x) {
  real y = x < 0.5 ? 1.0 - x : x, z = y < 8.0 ? y + 6.0 : y, inverse = own_recip(z), q = inverse * inverse;
  real sum = (z - 0.5) * own_log(z) - z + 0.9189385332046728 +
    inverse * (0.08333333333333333 + q * (-0.002777777777777778 + q * 0.0007936507936507937));
  sum -= y < 8.0 ? own_log(y * (y + 1.0) * (y + 2.0) * (y + 3.0) * (y + 4.0) * (y + 5.0)) : 0.0;
  return x < 0.5 ? 1.1447298858494002 - own_log(fabs(own_sinpi(x))) - sum : sum;
}

real own_lgamma_r(real x, int *sign) {
  *sign = x < 0.0 && own_sinpi(x) < 0.0 ? -1 : 1;
  return own_lgamma(x);
}

real own_tgamma(real x) {
  int sign;
  real size = own_exp(own_lgamma_r(x, &sign));
  return sign * size;
}

// A device without denormals may step from zero to the smallest normal number.
real own_nextafter(real x, real y) {
  if (x != x || y != y || x == y) return x == y ? y : x + y;
  return x == 0.0 ? as_real(as_bits(copysign(0.0, y)) + 1) : as_real((x < y) == (x > 0.0) ? as_bits(x) + 1 : as_bits(x) - 1);
}
