//! Writes one kernel: its parameters, its variables and its control flow.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use super::arithmetic;
use super::spaces::{self, Spaces};
use super::term::Term;
use crate::syntax::{Kernel, Operand, Operation, Table, Value};
use crate::types::{Kind, Scalar, Type};
use crate::{Cause, Fault};

/// The prefix of the variables that hold values.
const VALUE: char = 'v';
/// The prefix of the variables through which a `phi` gets its value. A jump sets them, and the `phi` copies
/// them, since one `phi` may need the former value of another.
const INCOMING: char = 'n';

pub(super) struct KernelWriter<'a, 'm> {
    tables: &'m [Table<'a>],
    spaces: Spaces<'a>,
    /// For a jump from one block to another, the `phi`s of the second, each with its value.
    incoming: HashMap<(&'a str, &'a str), BTreeMap<&'a str, &'m Operand<'a>>>,
    /// The number of each name of a value or a block, in the order of their first use.
    numbers: HashMap<&'a str, usize>,
    temporaries: usize,
    /// The variables of each type. They are declared at the top, where no `goto` passes them.
    variables: BTreeMap<String, Vec<String>>,
    /// The declarations of the arrays in the thread's own memory.
    pub arrays: String,
    /// The declarations of the types through which memory is accessed, for the whole module.
    pub typedefs: &'m mut BTreeSet<String>,
    pub body: String,
}

/// Returns `kernel` in OpenCL C, and adds the `typedefs` that it needs.
pub(super) fn write<'a>(
    kernel: &Kernel<'a>,
    tables: &[Table<'a>],
    typedefs: &mut BTreeSet<String>,
) -> Result<String, Fault> {
    let mut incoming = HashMap::<_, BTreeMap<_, _>>::new();
    for block in &kernel.blocks {
        for instruction in &block.instructions {
            if let (Some(result), Operation::Phi(_, values)) =
                (instruction.result, &instruction.operation)
            {
                for (value, from) in values {
                    incoming.entry((*from, block.label)).or_default().insert(result, value);
                }
            }
        }
    }
    let (spaces, (numbers, temporaries, variables, arrays, body)) =
        (spaces::find(kernel)?, Default::default());
    let mut writer = KernelWriter {
        tables,
        spaces,
        incoming,
        numbers,
        temporaries,
        variables,
        arrays,
        typedefs,
        body,
    };
    let signature = writer.signature(kernel).map_err(|cause| (kernel.offset, cause))?;
    for block in &kernel.blocks {
        let label = writer.number(block.label);
        writer.body += &format!("b{label}:;\n");
        for instruction in &block.instructions {
            let written =
                writer.instruction(block.label, instruction.result, &instruction.operation);
            written
                .map_err(|cause| (instruction.offset, format!("in `{}`, {cause}", kernel.name)))?;
        }
    }
    let KernelWriter { variables, arrays, body, .. } = writer;
    let variables = variables.iter().map(|(ty, names)| format!("{ty} {};\n", names.join(",")));
    // A launch ignores its own fault, so that the threads of a block all start, or none does.
    let guard = "if(*fault!=0&&*fault!=launch)return;";
    Ok(format!("\n{signature} {{\n{arrays}{}{guard}\n{body}}}\n", String::from_iter(variables)))
}

/// Returns the positions, among the scalars of `ty`, of those of the part at `indices`.
fn part_of(ty: &Type, indices: &[u64]) -> Result<Range<usize>, Cause> {
    let (mut ty, mut start) = (ty.clone(), 0);
    for &index in indices {
        let (_, element) = ty.element(index)?;
        start += match ty.kind {
            Kind::Struct(_) => (0..index)
                .map(|i| Ok(ty.element(i)?.1.scalars()?.len()))
                .sum::<Result<_, Cause>>()?,
            _ => index as usize * element.scalars()?.len(),
        };
        ty = element;
    }
    Ok(start..start + ty.scalars()?.len())
}

impl<'a> KernelWriter<'a, '_> {
    fn number(&mut self, name: &'a str) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(name).or_insert(next)
    }

    /// Returns the variable for the scalar `index` of the value `name`.
    fn variable(&mut self, prefix: char, name: &'a str, index: usize) -> String {
        let number = self.number(name);
        if index == 0 { format!("{prefix}{number}") } else { format!("{prefix}{number}_{index}") }
    }

    fn variables(&mut self, prefix: char, name: &'a str, ty: &Type) -> Result<Vec<Term>, Cause> {
        let scalars = ty.scalars()?.into_iter().enumerate();
        Ok(scalars.map(|(i, scalar)| Term::new(scalar, self.variable(prefix, name, i))).collect())
    }

    /// Declares `variable`, which holds a `scalar` of the value `name`.
    fn declare(&mut self, variable: &str, scalar: Scalar, name: &str) -> Result<(), Cause> {
        let (ty, declarator) = if scalar == Scalar::Pointer {
            let space =
                self.spaces.get(name).ok_or("the memory that a pointer refers to is not known")?;
            (format!("{space} char"), format!("*{variable}"))
        } else {
            (scalar.name().into(), variable.into())
        };
        self.variables.entry(ty).or_default().push(declarator);
        Ok(())
    }

    fn assign(&mut self, name: &'a str, terms: Vec<Term>) -> Result<(), Cause> {
        for (index, term) in terms.into_iter().enumerate() {
            let variable = self.variable(VALUE, name, index);
            self.declare(&variable, term.scalar, name)?;
            self.body += &format!("{variable}={term};");
        }
        Ok(())
    }

    pub fn temporary_name(&mut self) -> String {
        self.temporaries += 1;
        format!("m{}", self.temporaries)
    }

    /// Declares a new variable of the type `ty`, and returns its name.
    pub fn temporary(&mut self, ty: &str) -> String {
        let name = self.temporary_name();
        self.variables.entry(ty.into()).or_default().push(name.clone());
        name
    }

    pub fn space(&self, pointer: &Operand<'_>) -> Result<&'static str, Cause> {
        let space = spaces::space_of(&self.spaces, pointer);
        space.ok_or("the memory that a pointer refers to is not known".into())
    }

    /// Returns the scalars of `operand`.
    pub fn terms(&mut self, operand: &Operand<'a>) -> Result<Vec<Term>, Cause> {
        match &operand.value {
            Value::Local(name) => self.variables(VALUE, name, &operand.ty),
            Value::Table(name, offset) => {
                let index = self.tables.iter().position(|table| table.name == *name);
                let index = index.ok_or_else(|| format!("@{name} is not a constant table"))?;
                Ok(vec![Term::new(Scalar::Pointer, format!("((constant char*)t{index}+{offset})"))])
            }
            Value::Bits(bits) => {
                let scalars = operand.ty.scalars()?.into_iter().zip(bits);
                Ok(scalars.map(|(scalar, &bits)| Term::constant(scalar, bits)).collect())
            }
        }
    }

    /// Returns an operand that must be one scalar.
    pub fn term(&mut self, operand: &Operand<'a>) -> Result<Term, Cause> {
        let one = <[Term; 1]>::try_from(self.terms(operand)?);
        one.map(|[term]| term).map_err(|_| "an operand is a vector, or has over 64 bits".into())
    }

    /// Returns the kernel's signature, and copies its parameters to variables.
    fn signature(&mut self, kernel: &Kernel<'a>) -> Result<String, Cause> {
        let (name, mut parameters) = (kernel.name, String::new());
        for (position, (ty, value)) in kernel.parameters.iter().enumerate() {
            let scalars = ty.scalars()?;
            let scalar = *scalars.first().ok_or("a parameter is empty")?;
            let terms = if scalar == Scalar::Pointer {
                parameters += &format!("global char*p{position},");
                vec![Term::new(scalar, format!("p{position}"))]
            } else {
                // rustc passes a struct as an array of words, and C passes an array only within a struct.
                let (word, len) =
                    (Scalar::Integer(8 * scalar.bytes() as u32).name(), scalars.len());
                let word = if scalar.is_native() { scalar.name() } else { word };
                if scalars.iter().any(|other| *other != scalar)
                    || ty.bytes != scalar.bytes() * len as u64
                {
                    return Err("a parameter has fields of different types".into());
                }
                self.typedefs
                    .insert(format!("typedef struct{{{word} w[{len}];}} {word}_x{len};\n"));
                parameters += &format!("{word}_x{len} p{position},");
                (0..len).map(|i| Term::new(scalar, format!("p{position}.w[{i}]"))).collect()
            };
            self.assign(value, terms)?;
            self.body += "\n";
        }
        let size = kernel.parameters.last().map_or(0, |(ty, _)| ty.bytes);
        let added = "local uint*shared,global uint*fault,uint launch";
        Ok(format!("// entry {name} {size}\nkernel void {name}({parameters}{added})"))
    }

    /// Returns the statement that goes from the block `from` to the block `to`.
    fn jump(&mut self, from: &'a str, to: &'a str) -> Result<String, Cause> {
        let mut copies = Vec::new();
        for (phi, value) in self.incoming.get(&(from, to)).cloned().unwrap_or_default() {
            let pairs =
                self.variables(INCOMING, phi, &value.ty)?.into_iter().zip(self.terms(value)?);
            copies.extend(pairs.map(|(variable, term)| format!("{variable}={term};")));
        }
        Ok(format!("{{{}goto b{};}}", copies.concat(), self.number(to)))
    }

    fn instruction(
        &mut self,
        block: &'a str,
        result: Option<&'a str>,
        operation: &Operation<'a>,
    ) -> Result<(), Cause> {
        let statement = match (operation, result) {
            (Operation::Return, _) => "return;".into(),
            (Operation::Jump(to), _) => self.jump(block, to)?,
            (Operation::Branch(condition, [yes, no]), _) => {
                format!(
                    "if({}){}else{}",
                    self.term(condition)?,
                    self.jump(block, yes)?,
                    self.jump(block, no)?
                )
            }
            (Operation::Switch(value, default, cases), _) => {
                let mut text = format!("switch({}){{", self.term(value)?.unsigned());
                for (case, to) in cases {
                    text += &format!("case {}:{}", self.term(case)?, self.jump(block, to)?);
                }
                format!("{text}default:{}}}", self.jump(block, default)?)
            }
            (Operation::Phi(ty, _), Some(name)) => {
                let incoming = self.variables(INCOMING, name, ty)?;
                incoming.iter().try_for_each(|term| self.declare(&term.text, term.scalar, name))?;
                self.assign(name, incoming).map(|()| String::new())?
            }
            (_, Some(name)) => {
                let terms = self.evaluate(operation)?;
                self.assign(name, terms).map(|()| String::new())?
            }
            (_, None) => self.evaluate(operation)?.iter().map(|term| format!("{term};")).collect(),
        };
        self.body += &statement;
        if !self.body.ends_with('\n') {
            self.body += "\n";
        }
        Ok(())
    }

    /// Returns the scalars of the result of an operation that stays within its block.
    fn evaluate(&mut self, operation: &Operation<'a>) -> Result<Vec<Term>, Cause> {
        let mismatch = || Cause::from("the types of the operands do not match");
        match operation {
            Operation::Binary(opcode, [a, b]) => {
                arithmetic::binary(opcode, &self.terms(a)?, &self.terms(b)?, b)
            }
            Operation::Negate(x) => {
                Ok(self.terms(x)?.iter().map(|x| Term::new(x.scalar, format!("-{x}"))).collect())
            }
            Operation::CompareIntegers(predicate, [a, b]) => {
                arithmetic::compare_integers(predicate, &self.terms(a)?, &self.terms(b)?, &a.ty)
            }
            Operation::CompareReals(predicate, [a, b]) => {
                (self.terms(a)?.iter().zip(self.terms(b)?))
                    .map(|(a, b)| arithmetic::compare_reals(predicate, a, &b))
                    .collect()
            }
            Operation::Cast(opcode, from, to) => {
                arithmetic::cast(opcode, &self.terms(from)?, &from.ty, to)
            }
            Operation::Select([condition, a, b]) => {
                let (conditions, a, b) = (self.terms(condition)?, self.terms(a)?, self.terms(b)?);
                let each = conditions.iter().cycle().zip(a).zip(b);
                Ok(each
                    .map(|((is_a, a), b)| Term::new(a.scalar, format!("{is_a}?{a}:{b}")))
                    .collect())
            }
            Operation::Freeze(x) => self.terms(x),
            Operation::Extract(whole, indices) => {
                Ok(self.terms(whole)?.drain(part_of(&whole.ty, indices)?).collect())
            }
            Operation::Insert([whole, part], indices) => {
                let mut terms = self.terms(whole)?;
                terms.splice(part_of(&whole.ty, indices)?, self.terms(part)?);
                Ok(terms)
            }
            Operation::Shuffle([a, b, indices]) => {
                let Value::Bits(indices) = &indices.value else { return Err(mismatch()) };
                let both = [self.terms(a)?, self.terms(b)?].concat();
                indices
                    .iter()
                    .map(|&i| both.get(i as usize).cloned().ok_or_else(mismatch))
                    .collect()
            }
            Operation::Allocate(ty, align) => Ok(vec![self.allocate(ty, *align)]),
            Operation::ElementPointer(ty, pointer, indices) => {
                Ok(vec![self.element_pointer(ty, pointer, indices)?])
            }
            Operation::Load(ty, access) => self.load(ty, access),
            Operation::Store(value, access) => self.store(value, access).map(|()| Vec::new()),
            Operation::Atomic(operator, value, access) => {
                Ok(vec![self.atomic(operator, value, access)?])
            }
            Operation::Call(function, ty, arguments) => self.call(function, ty, arguments),
            _ => Err("a `phi` has no name".into()),
        }
    }
}
