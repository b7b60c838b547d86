//! The one list of AST nodes. Names, fields and their order are those of Python's `ast` module.

/// Invokes `$callback!` with every node of the AST. Field types name items of [`crate::ast`].
///
/// Each entry gives the Rust name and then the name of the Python class. "Located" nodes carry a span.
#[macro_export]
macro_rules! with_ast_nodes {
    ($callback:ident) => {
        $callback! {
            enums {
                ExprContext "expr_context" { Load, Store, Del }
                BoolOp "boolop" { And, Or }
                Operator "operator" {
                    Add, Sub, Mult, MatMult, Div, Mod, Pow, LShift, RShift, BitOr, BitXor, BitAnd, FloorDiv
                }
                UnaryOp "unaryop" { Invert, Not, UAdd, USub }
                CmpOp "cmpop" { Eq, NotEq, Lt, LtE, Gt, GtE, Is, IsNot, In, NotIn }
            }
            sums {
                Mod "mod" {
                    Module { body: Vec<Stmt>, type_ignores: Vec<TypeIgnore> },
                    Interactive { body: Vec<Stmt> },
                    Expression { body: Box<Expr> },
                    FunctionType { argtypes: Vec<Expr>, returns: Box<Expr> }
                }
                TypeIgnore "type_ignore" { TypeIgnore { lineno: i32, tag: Box<str> } }
            }
            located_sums {
                Stmt StmtKind "stmt" {
                    FunctionDef {
                        name: Name, args: Box<Arguments>, body: Vec<Stmt>, decorator_list: Vec<Expr>,
                        returns: Option<Box<Expr>>, type_comment: Option<Box<str>>, type_params: Vec<TypeParam>
                    },
                    AsyncFunctionDef {
                        name: Name, args: Box<Arguments>, body: Vec<Stmt>, decorator_list: Vec<Expr>,
                        returns: Option<Box<Expr>>, type_comment: Option<Box<str>>, type_params: Vec<TypeParam>
                    },
                    ClassDef {
                        name: Name, bases: Vec<Expr>, keywords: Vec<Keyword>, body: Vec<Stmt>,
                        decorator_list: Vec<Expr>, type_params: Vec<TypeParam>
                    },
                    Return { value: Option<Box<Expr>> },
                    Delete { targets: Vec<Expr> },
                    Assign { targets: Vec<Expr>, value: Box<Expr>, type_comment: Option<Box<str>> },
                    TypeAlias { name: Box<Expr>, type_params: Vec<TypeParam>, value: Box<Expr> },
                    AugAssign { target: Box<Expr>, op: Operator, value: Box<Expr> },
                    AnnAssign { target: Box<Expr>, annotation: Box<Expr>, value: Option<Box<Expr>>, simple: i32 },
                    For {
                        target: Box<Expr>, iter: Box<Expr>, body: Vec<Stmt>, orelse: Vec<Stmt>,
                        type_comment: Option<Box<str>>
                    },
                    AsyncFor {
                        target: Box<Expr>, iter: Box<Expr>, body: Vec<Stmt>, orelse: Vec<Stmt>,
                        type_comment: Option<Box<str>>
                    },
                    While { test: Box<Expr>, body: Vec<Stmt>, orelse: Vec<Stmt> },
                    If { test: Box<Expr>, body: Vec<Stmt>, orelse: Vec<Stmt> },
                    With { items: Vec<WithItem>, body: Vec<Stmt>, type_comment: Option<Box<str>> },
                    AsyncWith { items: Vec<WithItem>, body: Vec<Stmt>, type_comment: Option<Box<str>> },
                    Match { subject: Box<Expr>, cases: Vec<MatchCase> },
                    Raise { exc: Option<Box<Expr>>, cause: Option<Box<Expr>> },
                    Try { body: Vec<Stmt>, handlers: Vec<ExceptHandler>, orelse: Vec<Stmt>, finalbody: Vec<Stmt> },
                    TryStar { body: Vec<Stmt>, handlers: Vec<ExceptHandler>, orelse: Vec<Stmt>, finalbody: Vec<Stmt> },
                    Assert { test: Box<Expr>, msg: Option<Box<Expr>> },
                    Import { names: Vec<Alias> },
                    ImportFrom { module: Option<Name>, names: Vec<Alias>, level: Option<i32> },
                    Global { names: Vec<Name> },
                    Nonlocal { names: Vec<Name> },
                    Expr { value: Box<Expr> },
                    Pass,
                    Break,
                    Continue
                }
                Expr ExprKind "expr" {
                    BoolOp { op: BoolOp, values: Vec<Expr> },
                    NamedExpr { target: Box<Expr>, value: Box<Expr> },
                    BinOp { left: Box<Expr>, op: Operator, right: Box<Expr> },
                    UnaryOp { op: UnaryOp, operand: Box<Expr> },
                    Lambda { args: Box<Arguments>, body: Box<Expr> },
                    IfExp { test: Box<Expr>, body: Box<Expr>, orelse: Box<Expr> },
                    Dict { keys: Vec<Option<Expr>>, values: Vec<Expr> },
                    Set { elts: Vec<Expr> },
                    ListComp { elt: Box<Expr>, generators: Vec<Comprehension> },
                    SetComp { elt: Box<Expr>, generators: Vec<Comprehension> },
                    DictComp { key: Box<Expr>, value: Box<Expr>, generators: Vec<Comprehension> },
                    GeneratorExp { elt: Box<Expr>, generators: Vec<Comprehension> },
                    Await { value: Box<Expr> },
                    Yield { value: Option<Box<Expr>> },
                    YieldFrom { value: Box<Expr> },
                    Compare { left: Box<Expr>, ops: Vec<CmpOp>, comparators: Vec<Expr> },
                    Call { func: Box<Expr>, args: Vec<Expr>, keywords: Vec<Keyword> },
                    FormattedValue { value: Box<Expr>, conversion: i32, format_spec: Option<Box<Expr>> },
                    Interpolation { value: Box<Expr>, str: Constant, conversion: i32, format_spec: Option<Box<Expr>> },
                    JoinedStr { values: Vec<Expr> },
                    TemplateStr { values: Vec<Expr> },
                    Constant { value: Constant, kind: Option<Box<str>> },
                    Attribute { value: Box<Expr>, attr: Name, ctx: ExprContext },
                    Subscript { value: Box<Expr>, slice: Box<Expr>, ctx: ExprContext },
                    Starred { value: Box<Expr>, ctx: ExprContext },
                    Name { id: Name, ctx: ExprContext },
                    List { elts: Vec<Expr>, ctx: ExprContext },
                    Tuple { elts: Vec<Expr>, ctx: ExprContext },
                    Slice { lower: Option<Box<Expr>>, upper: Option<Box<Expr>>, step: Option<Box<Expr>> }
                }
                ExceptHandler ExceptHandlerKind "excepthandler" {
                    ExceptHandler { r#type: Option<Box<Expr>>, name: Option<Name>, body: Vec<Stmt> }
                }
                Pattern PatternKind "pattern" {
                    MatchValue { value: Box<Expr> },
                    MatchSingleton { value: Constant },
                    MatchSequence { patterns: Vec<Pattern> },
                    MatchMapping { keys: Vec<Expr>, patterns: Vec<Pattern>, rest: Option<Name> },
                    MatchClass {
                        cls: Box<Expr>, patterns: Vec<Pattern>, kwd_attrs: Vec<Name>, kwd_patterns: Vec<Pattern>
                    },
                    MatchStar { name: Option<Name> },
                    MatchAs { pattern: Option<Box<Pattern>>, name: Option<Name> },
                    MatchOr { patterns: Vec<Pattern> }
                }
                TypeParam TypeParamKind "type_param" {
                    TypeVar { name: Name, bound: Option<Box<Expr>>, default_value: Option<Box<Expr>> },
                    ParamSpec { name: Name, default_value: Option<Box<Expr>> },
                    TypeVarTuple { name: Name, default_value: Option<Box<Expr>> }
                }
            }
            products {
                Comprehension "comprehension" { target: Expr, iter: Expr, ifs: Vec<Expr>, is_async: i32 }
                Arguments "arguments" {
                    posonlyargs: Vec<Arg>, args: Vec<Arg>, vararg: Option<Arg>, kwonlyargs: Vec<Arg>,
                    kw_defaults: Vec<Option<Expr>>, kwarg: Option<Arg>, defaults: Vec<Expr>
                }
                WithItem "withitem" { context_expr: Expr, optional_vars: Option<Box<Expr>> }
                MatchCase "match_case" { pattern: Pattern, guard: Option<Box<Expr>>, body: Vec<Stmt> }
            }
            located_products {
                Arg "arg" { arg: Name, annotation: Option<Box<Expr>>, type_comment: Option<Box<str>> }
                Keyword "keyword" { arg: Option<Name>, value: Expr }
                Alias "alias" { name: Name, asname: Option<Name> }
            }
        }
    };
}
