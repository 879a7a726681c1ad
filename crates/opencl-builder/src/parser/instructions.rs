//! Parses instructions.

use super::{Parser, unexpected};
use crate::Cause;
use crate::syntax::{Access, Operand, Operation};
use crate::tokens::Token::{Annotation, End, Global, Local, Symbol, Word};

impl<'a> Parser<'a> {
    /// Parses the line of an instruction, and returns the name of its result and its operation.
    pub(super) fn instruction(&mut self) -> Result<(Option<&'a str>, Operation<'a>), Cause> {
        let result = if let Local(name) = self.peek() { Some(name) } else { None };
        if result.is_some() {
            self.take();
            self.expect(Symbol('='))?;
        }
        self.accept(Word("tail"));
        let opcode = self.word()?;
        self.attributes()?;
        let operation = self.operation(opcode)?;
        while self.accept(Annotation) || self.accept(Symbol(',')) {}
        self.expect(End)?;
        Ok((result, operation))
    }

    fn operation(&mut self, opcode: &'a str) -> Result<Operation<'a>, Cause> {
        Ok(match opcode {
            "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "shl" | "lshr" | "ashr"
            | "and" | "or" | "xor" | "fadd" | "fsub" | "fmul" | "fdiv" => {
                Operation::Binary(opcode, self.pair()?)
            }
            "fneg" => Operation::Negate(self.operand()?),
            "icmp" => Operation::CompareIntegers(self.word()?, self.pair()?),
            "fcmp" => Operation::CompareReals(self.word()?, self.pair()?),
            "trunc" | "zext" | "sext" | "bitcast" | "fptrunc" | "fpext" | "fptoui" | "fptosi"
            | "uitofp" | "sitofp" | "ptrtoint" => {
                let from = self.operand()?;
                self.expect(Word("to"))?;
                Operation::Cast(opcode, from, self.ty()?)
            }
            "select" => Operation::Select(self.triple()?),
            "freeze" => Operation::Freeze(self.operand()?),
            "phi" => self.phi()?,
            "extractvalue" => Operation::Extract(self.operand()?, self.more(Self::number)?),
            "insertvalue" => {
                Operation::Insert([self.operand()?, self.next_operand()?], self.more(Self::number)?)
            }
            "extractelement" => Operation::Extract(self.operand()?, self.lane()?),
            "insertelement" => {
                Operation::Insert([self.operand()?, self.next_operand()?], self.lane()?)
            }
            "shufflevector" => Operation::Shuffle(self.triple()?),
            "alloca" => Operation::Allocate(self.ty()?, self.alignment()?),
            "getelementptr" => Operation::ElementPointer(
                self.ty()?,
                self.next_operand()?,
                self.more(Self::operand)?,
            ),
            "load" => {
                let is_volatile = self.accept(Word("atomic")) | self.accept(Word("volatile"));
                Operation::Load(self.ty()?, self.access(is_volatile)?)
            }
            "store" => {
                let is_volatile = self.accept(Word("atomic")) | self.accept(Word("volatile"));
                Operation::Store(self.operand()?, self.access(is_volatile)?)
            }
            "atomicrmw" => {
                let (operator, pointer, value) =
                    (self.word()?, self.operand()?, self.next_operand()?);
                self.expect(Word("monotonic"))?;
                let access = Access { pointer, align: self.alignment()?, is_volatile: true };
                Operation::Atomic(operator, value, access)
            }
            "call" => self.call()?,
            "br" if self.peek() == Word("label") => Operation::Jump(self.label()?),
            "br" => Operation::Branch(self.operand()?, [self.next_label()?, self.next_label()?]),
            "switch" => self.switch()?,
            "ret" => self.expect(Word("void")).map(|()| Operation::Return)?,
            "unreachable" => Operation::Return,
            _ => return unexpected(Word(opcode), "an instruction"),
        })
    }

    /// Parses two operands whose type is written once.
    fn pair(&mut self) -> Result<[Operand<'a>; 2], Cause> {
        let first = self.operand()?;
        self.expect(Symbol(','))?;
        let second = self.value(&first.ty)?;
        Ok([first, second])
    }

    fn triple(&mut self) -> Result<[Operand<'a>; 3], Cause> {
        Ok([self.operand()?, self.next_operand()?, self.next_operand()?])
    }

    /// Parses items that each follow a comma, up to the instruction's metadata.
    fn more<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, Cause>) -> Result<Vec<T>, Cause> {
        let mut items = Vec::new();
        while self.accept(Symbol(',')) && self.peek() != Annotation {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Parses the index of a vector's element.
    fn lane(&mut self) -> Result<Vec<u64>, Cause> {
        Ok(vec![self.next_operand()?.as_constant().ok_or("a vector's index is not constant")?])
    }

    fn alignment(&mut self) -> Result<u64, Cause> {
        self.expect(Symbol(','))?;
        self.attributes()
    }

    fn access(&mut self, is_volatile: bool) -> Result<Access<'a>, Cause> {
        let pointer = self.next_operand()?;
        self.accept(Word("monotonic"));
        Ok(Access { pointer, align: self.alignment()?, is_volatile })
    }

    fn label(&mut self) -> Result<&'a str, Cause> {
        self.expect(Word("label"))?;
        self.local()
    }

    fn next_label(&mut self) -> Result<&'a str, Cause> {
        self.expect(Symbol(','))?;
        self.label()
    }

    fn phi(&mut self) -> Result<Operation<'a>, Cause> {
        let (ty, mut incoming) = (self.ty()?, Vec::new());
        while self.accept(Symbol('[')) {
            let value = self.value(&ty)?;
            self.expect(Symbol(','))?;
            incoming.push((value, self.local()?));
            self.expect(Symbol(']'))?;
            self.accept(Symbol(','));
        }
        Ok(Operation::Phi(ty, incoming))
    }

    fn call(&mut self) -> Result<Operation<'a>, Cause> {
        let ty = self.ty()?;
        let function = match self.take() {
            Global(function) => function,
            token => return unexpected(token, "a function's name"),
        };
        self.expect(Symbol('('))?;
        if self.accept(Word("metadata")) {
            self.expect(Annotation).and(self.expect(Symbol(')')))?;
            return Ok(Operation::Call(function, ty, Vec::new()));
        }
        let arguments = self.list(')', |parser| {
            let (ty, align) = (parser.ty()?, parser.attributes()?);
            Ok((parser.value(&ty)?, align))
        })?;
        Ok(Operation::Call(function, ty, arguments))
    }

    fn switch(&mut self) -> Result<Operation<'a>, Cause> {
        let (value, default, mut cases) = (self.operand()?, self.next_label()?, Vec::new());
        self.expect(Symbol('['))?;
        while !self.accept(Symbol(']')) {
            if !self.accept(End) {
                cases.push((self.operand()?, self.next_label()?));
            }
        }
        Ok(Operation::Switch(value, default, cases))
    }
}
