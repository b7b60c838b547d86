//! What Krait leaves out of its source of the library, and what it changes.

/// Files and folders that are not shipped.
pub const EXCLUDED: &[&str] = &[
    "README.md",
    "__phello__/ham",
    "_dummy_os.py",
    "_dummy_thread.py",
    "_pycodecs.py",
    "dummy_threading.py",
    "idlelib",
    "test",
    "tkinter",
    "turtle.py",
    "turtledemo",
];

/// Replaces the text from the start of `from` to the end of the next `through`.
pub struct Fix {
    pub path: &'static str,
    from: &'static str,
    through: &'static str,
    with: &'static str,
}

pub const FIXES: &[Fix] = &[
    Fix { path: "site.py", from: "return 'RustPython'", through: "\n", with: "return 'Python'\n" },
    Fix { path: "site.py", from: "# XXX: RUSTPYTHON\n", through: "/lib/rust", with: "return f'{userbase}/lib/" },
    Fix { path: "sysconfig/__init__.py", from: "return 'RustPython'", through: "\n", with: "return 'Python'\n" },
    Fix { path: "platform.py", from: "\n        # XXX: RUSTPYTHON support", through: "else:\n    ", with: "" },
    Fix {
        path: "unittest/__init__.py",
        from: "\n\n\n# XXX: RUSTPYTHON",
        through: "    return test_item\n\n",
        with: "",
    },
    Fix {
        path: "json/decoder.py",
        from: "    # RUSTPYTHON SPECIFIC",
        through: "return cls(msg, doc, pos)\n\n",
        with: "",
    },
    // These four let the path finder and the source loader see the embedded library as files.
    Fix {
        path: PATH_IMPORTER,
        from: "if not _path_isdir(path):\n                raise ImportError('only directories",
        through: ":",
        with: "if not (_imp._is_library_folder(path) or _path_isdir(path)):",
    },
    Fix {
        path: PATH_IMPORTER,
        from: "is_namespace = False\n        tail_module",
        through: "[2]\n",
        with: "is_namespace = False
        tail_module = fullname.rpartition('.')[2]
        if (embedded := _imp._find_in_library(self.path, tail_module)) is not None:
            for suffix, loader_class in self._loaders:
                if embedded and suffix == '.py':
                    return self._get_spec(loader_class, fullname, *embedded, target)
            return None\n",
    },
    Fix {
        path: PATH_IMPORTER,
        from: "source_mtime = None\n        source_bytes = None",
        through: "\n",
        with: "if type(self) is SourceFileLoader and (embedded := _imp._library_code(source_path)):
            return embedded
        source_mtime = None\n",
    },
    Fix {
        path: PATH_IMPORTER,
        from: "if isinstance(self, (SourceLoader, SourcelessFileLoader",
        through: "if",
        with: "if (embedded := _imp._library_data(path)) is not None:
            return embedded
        if",
    },
];

const PATH_IMPORTER: &str = "importlib/_bootstrap_external.py";

impl Fix {
    /// Fails if the text to replace is missing, so that an upgrade of the library cannot silently drop a fix.
    pub fn apply(&self, source: &mut String) -> Result<(), String> {
        let missing = |text: &str| format!("{}: the text {text:?} that a fix replaces is missing", self.path);
        let start = source.find(self.from).ok_or_else(|| missing(self.from))?;
        let length = source[start..].find(self.through).ok_or_else(|| missing(self.through))? + self.through.len();
        source.replace_range(start..start + length, self.with);
        Ok(())
    }
}
