"""How Sphinx makes a site of these pages and of the docstrings. Run it with `make docs`."""

import inspect
import pkgutil

from numpydoc.xref import DEFAULT_LINKS

import certlogit

CLASSES = [name for name in certlogit.__all__ if name[0].isupper()]

project, release = "certlogit", certlogit.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = exclude_patterns = ["_templates"]
default_role = "code"
nitpicky = True  # a link to a name that has no page is an error
smartquotes = False  # strings in the text are typed by readers
myst_heading_anchors = 4
suppress_warnings = ["config.cache"]  # about the functions in autosummary_context

autodoc_typehints = "none"  # the docstrings give types in a reader's words
add_module_names = False
toc_object_entries_show_parents = "hide"
numpydoc_show_class_members = False
numpydoc_xref_param_type = True
numpydoc_xref_ignore = "all"
# Types link to our classes only: links to other projects would be looked up on the network.
numpydoc_xref_aliases = {word: f":emphasis:`{word}`" for word in DEFAULT_LINKS}
numpydoc_xref_aliases |= {name: f"certlogit.{name}" for name in CLASSES}
# Windows and macOS would take coverage.html and Coverage.html for one file.
autosummary_filename_map = {f"certlogit.{name}": f"class.{name}" for name in CLASSES}

html_theme = "furo"
html_title = f"certlogit {release}"
html_show_copyright = html_show_sourcelink = html_copy_source = False


def is_kind_of_fit(name):
    return certlogit.Fit in pkgutil.resolve_name(name).__mro__[1:]


def own_members(name):
    """The methods and properties that this package gives a class. Those that all fits share are on one page."""
    shared = certlogit.Fit.__mro__ if is_kind_of_fit(name) else ()
    bases = [base for base in pkgutil.resolve_name(name).__mro__ if base not in shared]
    members = [(member, value) for base in bases for member, value in vars(base).items() if member[0] != "_"]
    return sorted({member for member, value in members if is_ours(value)})


def is_ours(member):
    function = getattr(member, "fget", getattr(member, "func", member))  # of a property, or a cached one
    return inspect.isfunction(function) and function.__module__.startswith("certlogit")


autosummary_context = {"is_kind_of_fit": is_kind_of_fit, "own_members": own_members}


def hide_constructor(app, what, name, item, options, signature, returned):
    """Results come from the functions, so only the estimator shows how it is made."""
    return ("", None) if what == "class" and signature and not hasattr(item, "get_params") else None


def setup(app):
    app.connect("autodoc-process-signature", hide_constructor)
