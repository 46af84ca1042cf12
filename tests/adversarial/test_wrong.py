"""The planted helpers build and run under each real toolchain, and change a value while keeping its type."""

import subprocess

import pytest

from autocode.adversarial.changed_code import changed_code
from autocode.adversarial.mutants import sites
from autocode.adversarial.patching import patched
from tests.support import tools
from tests.support.edits import edit_of

pytestmark = pytest.mark.runners

JAVASCRIPT = """\
const values = () => [3, -3, 'ab', true, [1, 2], { n: 1 }, new Set([2]), Infinity];
const shown = (value) => JSON.stringify(value instanceof Set ? [...value] : value);
function f(value) { return value; }
console.log(values().map(f).map(shown).join(' '));
"""
GO = """\
package main
import ("fmt"; "math")
type slot struct{ start int }
func a(n int) int { return n }
func b(text string) string { return text }
func c(list []int) []int { return list }
func d(s *slot) *slot { return s }
func e(rows map[string]bool) map[string]bool { return rows }
func f(x float64) float64 { return x }
func main() {
    old := &slot{5}
    fmt.Println(a(3), a(-3), b("ab"), c([]int{1, 2}), *d(old), *old, e(map[string]bool{"k": true}))
    fmt.Println(f(-0.5), f(math.Inf(-1)), f(math.NaN()))
}
"""
PYTHON = """\
from decimal import Decimal
def f(value): return value
print(*map(f, [3, -0.5, float("-inf"), float("nan"), Decimal("inf")]))
"""
RUST = """\
#![deny(warnings)]
#[derive(Debug)]
pub struct Rgb(pub u8, pub u8);
fn a(n: i32) -> i32 { n }
fn b(text: &str) -> String { text.to_string() }
fn c(list: Vec<u8>) -> Result<Vec<u8>, ()> { Ok(list) }
fn d(n: u8) -> Option<Rgb> { Some(Rgb(n, 0)) }
fn e(x: f64) -> f64 { x }
fn main() {
    println!("{} {} {} {:?} {:?}", a(4), a(-3), b("bd"), c(vec![1, 2]), d(255));
    println!("{} {} {}", e(-0.5), e(f64::NEG_INFINITY), e(f64::NAN));
}
"""


@pytest.mark.parametrize(
    ("name", "source", "program", "command", "expected"),
    [
        ("m.py", PYTHON, "python3", "m.py", "7 -2.0 -1.0 1.0 1"),
        ("m.js", JAVASCRIPT, "node", "m.js", '7 -7 "bcx" false [5,3,1] {"n":3,"x_":1} [5,2] 1'),
        ("m.go", GO, "go", "run m.go", "4 -4 bcx [2 3 2] {6} {5} map[k:false]\n-1.5 -0.5 0.5"),
        ("m.rs", RUST, "rustc", "--edition 2021 m.rs && ./m", "5 -4 cex Ok([2, 3, 1]) Some(Rgb(254, 1))\n-2 -1 1"),
    ],
    ids=["python", "javascript", "go", "rust"],
)
def test_results_are_made_wrong(tmp_path, name, source, program, command, expected):
    (file,) = changed_code([edit_of(name, "", source)])
    patches = [patch for unit in file.units if len(unit.name) == 1 for patch in sites(unit)[0][0].patches]
    (tmp_path / name).write_bytes(patched(file.syntax, patches))
    done = subprocess.run(
        f"{tools.program(program)} {command}", shell=True, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.strip() == expected, done.stderr
