//! Cases that apply every operator to values of every C type.

use std::fmt::Write;

const SIZE_MAX: i128 = u64::MAX as i128;
const VARIABLES: &str = "{ let = 'small', value = '3' }, { let = 'below', value = 'small - 8' }, \
    { let = 'huge', value = 'SIZE_MAX - small' }, { let = 'ints', value = 'array(cl_int, -7, INT_MAX, -1)' },";
/// A result of 2⁶³ or more that comes from such a value is beyond a reproducer, as its manual says.
const SIGNED_BUT_POSITIVE: &str = "at(ints, cl_int, 1)";
const OPERANDS: &[(&str, i128)] = &[
    ("1", 1),
    ("40", 40),
    ("-2", -2),
    ("INT_MAX", i32::MAX as i128),
    ("0x80000000", 1 << 31),
    ("(1 << 63)", 1 << 63),
    ("SIZE_MAX", SIZE_MAX),
    ("sizeof(cl_uint)", 4),
    ("small", 3),
    ("below", -5),
    ("huge", SIZE_MAX - 3),
    ("(small - 4)", -1),
    ("~small", -4),
    ("-at(ints, cl_uint, 1)", -(i32::MAX as i128)),
    ("at(ints, cl_int)", -7),
    (SIGNED_BUT_POSITIVE, i32::MAX as i128),
    ("at(ints + 8, cl_uint)", u32::MAX as i128),
];

/// An expression, and its result: `None` where a case may not compute it.
type Operator = (&'static str, fn(i128, i128) -> Option<i128>);
const OPERATORS: &[Operator] = &[
    ("{a} + {b}", i128::checked_add),
    ("{a} - {b}", i128::checked_sub),
    ("{a} * {b}", i128::checked_mul),
    ("{a} / {b}", i128::checked_div),
    ("{a} % {b}", i128::checked_rem),
    ("{a} << {b}", |a, b| (0..64).contains(&b).then(|| a.checked_mul(1 << b))?),
    ("{a} >> {b}", |a, b| (0..64).contains(&b).then(|| a >> b)),
    ("{a} & {b}", |a, b| Some(a & b)),
    ("{a} | {b}", |a, b| Some(a | b)),
    ("{a} ^ {b}", |a, b| Some(a ^ b)),
    ("{a} < {b}", |a, b| Some((a < b).into())),
    ("{a} == {b}", |a, b| Some((a == b).into())),
    ("{a} & {b} != 0", |a, b| Some((a & b != 0).into())),
    ("min({a}, {b})", |a, b| Some(a.min(b))),
    ("max({a}, {b})", |a, b| Some(a.max(b))),
];

/// A case for each operator, which records its result for every pair of operands.
pub fn cases() -> String {
    let mut file = String::new();
    for (number, (pattern, apply)) in OPERATORS.iter().enumerate() {
        writeln!(file, "[[case]]\nname = 'operator-{number}'\nabout = 'An operator'\nstep = [{VARIABLES}").unwrap();
        for ((left, a), (right, b)) in OPERANDS.iter().flat_map(|a| OPERANDS.iter().map(move |b| (a, b))) {
            let largest = if [*left, *right].contains(&SIGNED_BUT_POSITIVE) { i64::MAX.into() } else { SIZE_MAX };
            if apply(*a, *b).is_some_and(|result| (i64::MIN.into()..=largest).contains(&result)) {
                let expression = pattern.replace("{a}", left).replace("{b}", right);
                writeln!(file, "{{ record = '{expression}', as = '{expression}' }},").unwrap();
            }
        }
        file += "]\n";
    }
    file
}
