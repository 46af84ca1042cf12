// Makes a value wrong while keeping its type and its sign. This file's text is planted in each mutant.
// A type that is not listed does not build, so that the mutant is unviable and does not seem to survive.
#[allow(warnings)] extern crate std as autocode_std;
trait AutocodeWrong: Sized { fn wrong(self) -> Self; }
macro_rules! autocode_integers { ($($kind:ty)*) => { $(impl AutocodeWrong for $kind {
    fn wrong(self) -> Self { if self > 1 { self ^ 1 } else if self == 1 { 2 } else if self == 0 { 1 } else { self.wrapping_sub(1) } }
})* } }
autocode_integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
macro_rules! autocode_floats { ($($kind:ty)*) => { $(impl AutocodeWrong for $kind {
    fn wrong(self) -> Self { (if self.is_finite() { self * 2.0 } else { 0.0 }) + if self < 0.0 { -1.0 } else { 1.0 } }
})* } }
autocode_floats!(f32 f64);
impl AutocodeWrong for bool { fn wrong(self) -> Self { !self } }
impl AutocodeWrong for char { fn wrong(self) -> Self { if self.is_ascii() { (self as u8 ^ 1) as char } else { 'x' } } }
impl AutocodeWrong for autocode_std::string::String {
    fn wrong(self) -> Self { self.chars().map(AutocodeWrong::wrong).chain(Some('x')).collect() }
}
impl<'a> AutocodeWrong for &'a str {
    fn wrong(self) -> Self { autocode_std::boxed::Box::leak(autocode_std::string::String::from(self).wrong().into_boxed_str()) }
}
impl<T: AutocodeWrong> AutocodeWrong for Option<T> { fn wrong(self) -> Self { Some(self.expect("autocode").wrong()) } }
impl<T: AutocodeWrong, E> AutocodeWrong for autocode_std::result::Result<T, E> { fn wrong(self) -> Self { self.map(T::wrong) } }
impl<A: AutocodeWrong, B: AutocodeWrong> AutocodeWrong for (A, B) { fn wrong(self) -> Self { (self.0.wrong(), self.1.wrong()) } }
impl<T: AutocodeWrong + Clone> AutocodeWrong for autocode_std::vec::Vec<T> {
    fn wrong(self) -> Self { let first = self[0].clone(); self.into_iter().map(T::wrong).chain(Some(first)).collect() }
}
