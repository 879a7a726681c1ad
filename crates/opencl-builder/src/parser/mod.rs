//! Parses LLVM IR by recursive descent. This file has the parser's state and the top level of a module.

mod instructions;
mod values;

use std::collections::HashMap;
use std::str::FromStr;

use logos::Logos;

use crate::syntax::{Block, Instruction, Kernel, Module, Table, Value};
use crate::tokens::Token::{self, Annotation, End, Global, Label, Local, Number, Symbol, Word};
use crate::types::Type;
use crate::{Cause, Fault};

/// The flags and attributes that only allow optimisations or describe the linkage, and so can be ignored.
const IGNORED: &str = "afn arcp captures contract dead_on_return dead_on_unwind dereferenceable \
    dereferenceable_or_null disjoint dso_local exact fast hidden immarg inbounds initializes internal \
    local_unnamed_addr ninf nnan nneg noalias nofpclass nofree nonnull noundef nsw nsz nusw nuw private range \
    readnone readonly reassoc returned samesign signext tail unnamed_addr writable writeonly zeroext";

pub(crate) fn parse(ir: &str) -> Result<Module<'_>, Fault> {
    let tokens = Token::lexer(ir).spanned().map(|(token, span)| match token {
        Ok(token) => Ok((token, span.start)),
        Err(()) => Err((span.start, "it has an unknown character".into())),
    });
    let tokens: Vec<_> = tokens.collect::<Result<_, _>>()?;
    let definitions = tokens.windows(3).enumerate().filter_map(|(index, window)| match window {
        [(Local(name), _), (Symbol('='), _), (Word("type"), _)] => Some((*name, index + 3)),
        _ => None,
    });
    let definitions = definitions.collect();
    let mut parser = Parser { tokens, next: 0, definitions, types: HashMap::new(), depth: 0 };
    parser.module().map_err(|cause| {
        let last = parser.tokens.get(parser.next.saturating_sub(1));
        (last.map_or(ir.len(), |token| token.1), cause)
    })
}

struct Parser<'a> {
    /// Each token, with its offset in bytes.
    tokens: Vec<(Token<'a>, usize)>,
    next: usize,
    /// The first token of the definition of each named type. A type may be used before it is defined.
    definitions: HashMap<&'a str, usize>,
    /// The named types that have been parsed.
    types: HashMap<&'a str, Type>,
    /// The depth to which the type that is being parsed is nested.
    depth: u32,
}

fn unexpected<T>(token: Token<'_>, wanted: &str) -> Result<T, Cause> {
    Err(match token {
        Word(word) => format!("`{word}` is not supported as {wanted}"),
        _ => format!("{wanted} is missing"),
    })
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens.get(self.next).map_or(End, |token| token.0)
    }

    fn offset(&self) -> usize {
        self.tokens.get(self.next).map_or(usize::MAX, |token| token.1)
    }

    fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += 1;
        token
    }

    /// Takes the next token if it is `token`, and returns whether it was.
    fn accept(&mut self, token: Token<'_>) -> bool {
        let is_next = self.next < self.tokens.len() && self.peek() == token;
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, wanted: Token<'_>) -> Result<(), Cause> {
        match (self.take(), wanted) {
            (token, _) if token == wanted => Ok(()),
            (token, Symbol(symbol)) => unexpected(token, &format!("`{symbol}`")),
            (token, Word(word)) => unexpected(token, &format!("`{word}`")),
            (token, _) => unexpected(token, "the end of the line"),
        }
    }

    fn word(&mut self) -> Result<&'a str, Cause> {
        match self.take() {
            Word(word) => Ok(word),
            token => unexpected(token, "a keyword"),
        }
    }

    fn local(&mut self) -> Result<&'a str, Cause> {
        match self.take() {
            Local(name) => Ok(name),
            token => unexpected(token, "a name"),
        }
    }

    fn number<T: FromStr>(&mut self) -> Result<T, Cause> {
        match self.take() {
            Number(text) => text.parse().map_err(|_| format!("{text} is out of range")),
            token => unexpected(token, "a number"),
        }
    }

    /// Parses items that commas separate, and the symbol `close` after them.
    fn list<T>(
        &mut self,
        close: char,
        mut item: impl FnMut(&mut Self) -> Result<T, Cause>,
    ) -> Result<Vec<T>, Cause> {
        let mut items = Vec::new();
        while !self.accept(Symbol(close)) {
            if !items.is_empty() {
                self.expect(Symbol(','))?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn skip_line(&mut self) {
        while self.take() != End {}
    }

    /// Skips flags and attributes. Returns the alignment in bytes if they give one, and otherwise 1.
    fn attributes(&mut self) -> Result<u64, Cause> {
        let mut align = 1u32;
        loop {
            match self.peek() {
                Word("align") => {
                    self.take();
                    align = self.number()?;
                }
                Word(word) if IGNORED.split(' ').any(|known| known == word) => {
                    self.take();
                    // A `getelementptr` in a constant has its operands in parentheses, after its flags.
                    let has_arguments = !["inbounds", "nusw", "nuw"].contains(&word);
                    let mut depth = u32::from(has_arguments && self.accept(Symbol('(')));
                    while depth > 0 {
                        match self.take() {
                            Symbol('(') => depth += 1,
                            Symbol(')') => depth -= 1,
                            End => return unexpected(End, "`)`"),
                            _ => {}
                        }
                    }
                }
                Annotation => _ = self.take(),
                _ if align.is_power_of_two() => return Ok(align.into()),
                _ => return Err("an alignment is not a power of two".into()),
            }
        }
    }

    fn module(&mut self) -> Result<Module<'a>, Cause> {
        let mut module = Module::default();
        while self.next < self.tokens.len() {
            match self.take() {
                End => {}
                Word("define") => module.kernels.push(self.kernel()?),
                Global(name) => module.tables.push(self.table(name)?),
                Word("attributes" | "declare" | "source_filename" | "target")
                | Local(_)
                | Annotation => {
                    self.skip_line();
                }
                token => return unexpected(token, "a definition"),
            }
        }
        Ok(module)
    }

    fn table(&mut self, name: &'a str) -> Result<Table<'a>, Cause> {
        self.expect(Symbol('='))?;
        self.attributes()?;
        if !self.accept(Word("constant")) {
            return Err("a static must be constant".into());
        }
        let contents = self.operand()?;
        let (Value::Bits(bits), false) = (contents.value, contents.ty.is_pointer()) else {
            return Err("a static holds a pointer".into());
        };
        let mut bytes = vec![0; contents.ty.bytes as usize];
        for ((offset, scalar), bits) in contents.ty.placed_scalars()?.into_iter().zip(bits) {
            let len = scalar.bytes() as usize;
            bytes[offset as usize..][..len].copy_from_slice(&bits.to_le_bytes()[..len]);
        }
        self.accept(Symbol(','));
        let align = self.attributes()?.max(contents.ty.align);
        self.expect(End)?;
        Ok(Table { name, align, bytes })
    }

    fn kernel(&mut self) -> Result<Kernel<'a>, Cause> {
        let offset = self.offset();
        self.attributes()?;
        if !self.accept(Word("ptx_kernel")) {
            return Err("a function is not inlined into its kernel".into());
        }
        self.expect(Word("void"))?;
        let name = match self.take() {
            Global(name) if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => name,
            token => return unexpected(token, "a kernel's name in C"),
        };
        self.expect(Symbol('('))?;
        let parameters = self.list(')', |parser| {
            let ty = parser.ty()?;
            parser.attributes()?;
            Ok((ty, parser.local()?))
        })?;
        self.attributes()?;
        self.expect(Symbol('{'))?;
        let mut blocks = Vec::<Block<'_>>::new();
        while !self.accept(Symbol('}')) {
            let offset = self.offset();
            if self.accept(End) {
                continue;
            } else if let Label(label) = self.peek() {
                self.take();
                blocks.push(Block { label, instructions: Vec::new() });
                continue;
            }
            let (result, operation) = self.instruction()?;
            let block = blocks.last_mut().ok_or("the first block has no label")?;
            block.instructions.push(Instruction { offset, result, operation });
        }
        Ok(Kernel { offset, name, parameters, blocks })
    }
}
