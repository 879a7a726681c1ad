//! The tokens of LLVM's textual IR (<https://llvm.org/docs/LangRef.html>).

use logos::Logos;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r]+")]
#[logos(skip(r";[^\n]*", allow_greedy = true))]
#[logos(subpattern name = r#"([-a-zA-Z0-9$._]+|"[^"\n]*")"#)]
pub(crate) enum Token<'a> {
    /// The name of a value, a block or a type, without its `%`.
    #[regex(r"%(?&name)", |lexer| &lexer.slice()[1..])]
    Local(&'a str),
    /// The name of a function or a constant, without its `@`.
    #[regex(r"@(?&name)", |lexer| &lexer.slice()[1..])]
    Global(&'a str),
    /// The name that starts a block, without its colon.
    #[regex(r"(?&name):", |lexer| lexer.slice().trim_end_matches(':'))]
    Label(&'a str),
    /// A keyword, or the name of a built-in type.
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_.]*")]
    Word(&'a str),
    /// An integer, or a real number in decimal or hexadecimal form.
    #[regex(r"-?[0-9]+(\.[0-9]*(e[-+]?[0-9]+)?)?|0x[0-9A-Fa-f]+")]
    Number(&'a str),
    /// A string, with its quotes.
    #[regex(r#""[^"\n]*""#)]
    Text(&'a str),
    /// A reference to metadata or to a group of attributes. Neither changes what a correct program computes.
    #[regex(r"[!#][-a-zA-Z0-9$._]*")]
    Annotation,
    #[regex(r"[=,*:|()\[\]{}<>]", |lexer| lexer.slice().chars().next())]
    Symbol(char),
    /// The end of a line, or of the text.
    #[token("\n")]
    End,
}
