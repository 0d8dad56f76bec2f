//! Random programs as trees, which proptest can shrink. [`super::lower`] turns one into IR for a given machine.
//!
//! Every number that picks something (a variable, an operation, a callee) counts round, so any tree is a valid program,
//! and stays one whatever is taken out of it.

use proptest::collection::vec;
use proptest::prelude::*;

#[derive(Clone, Debug)]
pub struct Function {
    /// Besides the first, which says how often it may still call itself.
    pub arguments: usize,
    /// Variables that start with these words.
    pub constants: Vec<u32>,
    /// How many variables are vectors, on a machine that has those, besides the one that it is passed.
    pub vectors: usize,
    pub local: Option<(Local, Input)>,
    pub body: Vec<Statement>,
    pub recursion: Option<Call>,
    pub results: Vec<Input>,
}

#[derive(Clone, Copy, Debug)]
pub enum Local {
    Fixed,
    Allocated,
}

#[derive(Clone, Copy, Debug)]
pub enum Input {
    Variable(usize),
    Constant(u32),
}

#[derive(Clone, Copy, Debug)]
pub enum Address {
    /// A word of the array.
    Fixed(usize),
    /// The word of the array that some bits of an input pick.
    Indexed(Input),
    /// A local, or the pointer of an enclosing loop.
    Pointer(usize),
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub op: usize,
    pub inputs: [Input; 3],
}

#[derive(Clone, Debug)]
pub struct Test {
    pub comparison: Operation,
    pub inverted: bool,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub arguments: Vec<Input>,
    pub result: usize,
}

/// `result` is the first of the variables that get the results.
#[derive(Clone, Debug)]
pub enum Statement {
    Operate {
        operation: Operation,
        result: usize,
    },
    Load {
        address: Address,
        is_safe: bool,
        result: usize,
    },
    Store {
        address: Address,
        value: Input,
    },
    Select {
        test: Test,
        inputs: [Input; 2],
        result: usize,
    },
    /// Any operation with a vector operand. One that touches memory does so some bytes beyond the address.
    Vector {
        operation: Operation,
        address: Address,
        result: usize,
    },
    SelectVector {
        test: Test,
        inputs: [usize; 2],
        result: usize,
    },
    Call {
        callee: usize,
        depth: u32,
        call: Call,
    },
    If {
        test: Test,
        taken: f32,
        then: Vec<Statement>,
        otherwise: Option<Vec<Statement>>,
    },
    Loop {
        iterations: i32,
        body: Vec<Statement>,
    },
    /// A loop of simple statements. Its count, and the distance of a second pointer, come from inputs.
    Stream {
        inputs: [Input; 2],
        body: Vec<Statement>,
    },
    /// A way is one of the arms, or past them.
    Switch {
        index: Input,
        arms: [Vec<Statement>; 2],
        ways: [usize; 4],
    },
    /// A loop that starts with such a switch, and whose arms each jump back.
    Dispatch {
        index: Input,
        arms: [Vec<Statement>; 2],
        ways: [usize; 4],
    },
}

/// `main`, then functions that only earlier ones call.
pub fn program() -> impl Strategy<Value = Vec<Function>> {
    let local = prop_oneof![2 => Just(Local::Fixed), 1 => Just(Local::Allocated)];
    let constants = prop_oneof![vec(word(), 0..3), vec(word(), 1..8), vec(word(), 1..24)];
    let parts = (
        0..11usize,
        constants,
        prop_oneof![0..3usize, 0..10usize],
        prop::option::of((local, input())),
        statements(3),
        prop::option::weighted(0.33, call()),
        vec(input(), 0..4),
    );
    let function = parts.prop_map(|(arguments, constants, vectors, local, body, recursion, results)| Function {
        arguments,
        constants,
        vectors,
        local,
        body,
        recursion,
        results,
    });
    vec(function, 1..5)
}

fn pick() -> impl Strategy<Value = usize> + Clone {
    0..256usize
}

/// Of any length, and now and then negative.
fn word() -> impl Strategy<Value = u32> + Clone {
    let parts = (any::<u32>(), 0..32u32, prop::bool::weighted(0.25));
    parts.prop_map(|(bits, shift, is_inverted)| if is_inverted { !(bits >> shift) } else { bits >> shift })
}

fn input() -> impl Strategy<Value = Input> + Clone {
    prop_oneof![3 => pick().prop_map(Input::Variable), 1 => word().prop_map(Input::Constant)].boxed()
}

fn address() -> impl Strategy<Value = Address> {
    prop_oneof![pick().prop_map(Address::Fixed), pick().prop_map(Address::Pointer), input().prop_map(Address::Indexed)]
}

fn operation() -> impl Strategy<Value = Operation> {
    (pick(), [input(), input(), input()]).prop_map(|(op, inputs)| Operation { op, inputs })
}

fn test() -> impl Strategy<Value = Test> {
    (operation(), any::<bool>()).prop_map(|(comparison, inverted)| Test { comparison, inverted })
}

fn call() -> impl Strategy<Value = Call> {
    (vec(input(), 1..11), pick()).prop_map(|(arguments, result)| Call { arguments, result })
}

fn simple_statement() -> impl Strategy<Value = Statement> {
    prop_oneof![
            9 => (operation(), pick()).prop_map(|(operation, result)| Statement::Operate { operation, result }),
            3 => (address(), any::<bool>(), pick())
                .prop_map(|(address, is_safe, result)| Statement::Load { address, is_safe, result }),
            6 => (operation(), address(), pick()).prop_map(|(operation, address, result)| Statement::Vector { operation, address, result }),
    1 => (test(), [pick(), pick()], pick()).prop_map(|(test, inputs, result)| Statement::SelectVector { test, inputs, result }),
    2 => (address(), input()).prop_map(|(address, value)| Statement::Store { address, value }),
            2 => (test(), [input(), input()], pick())
                .prop_map(|(test, inputs, result)| Statement::Select { test, inputs, result }),
        ]
}

/// Nested at most `depth` deep.
fn statements(depth: usize) -> BoxedStrategy<Vec<Statement>> {
    let lengths = 0..9 + 2 * depth;
    if depth == 0 {
        return vec(simple_statement(), lengths).boxed();
    }
    let (inner, flat) = (prop::strategy::Union::new((0..depth).map(statements)), statements(0));
    let taken = prop::sample::select(&[0.5, 0.5, 0.03, 0.9][..]);
    let statement = prop_oneof![
        16 => simple_statement(),
        1 => (pick(), 0..3u32, call()).prop_map(|(callee, depth, call)| Statement::Call { callee, depth, call }),
        2 => (test(), taken, inner.clone(), prop::option::of(flat.clone()))
            .prop_map(|(test, taken, then, otherwise)| Statement::If { test, taken, then, otherwise }),
        2 => (1..6, inner).prop_map(|(iterations, body)| Statement::Loop { iterations, body }),
        2 => ([input(), input()], flat.clone()).prop_map(|(inputs, body)| Statement::Stream { inputs, body }),
        1 => (input(), [flat.clone(), flat.clone()], prop::array::uniform4(0..3usize))
            .prop_map(|(index, arms, ways)| Statement::Dispatch { index, arms, ways }),
        1 => (input(), [flat.clone(), flat], prop::array::uniform4(0..3usize))
            .prop_map(|(index, arms, ways)| Statement::Switch { index, arms, ways }),
    ];
    vec(statement.boxed(), lengths).boxed()
}
