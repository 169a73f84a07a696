"""The modules that a Python 2 program gets in another form than a Python 3 one.

An adapter takes the real module and returns the names to lay over it.
"""

# Old name: the module that it is now, or is built on.
MOVED = {
    "BaseHTTPServer": "http.server",
    "ConfigParser": "configparser",
    "Cookie": "http.cookies",
    "HTMLParser": "html.parser",
    "Queue": "queue",
    "SimpleHTTPServer": "http.server",
    "SocketServer": "socketserver",
    "StringIO": "io",
    "Tkinter": "tkinter",
    "UserDict": "collections",
    "UserList": "collections",
    "UserString": "collections",
    "__builtin__": "builtins",
    "cPickle": "pickle",
    "cStringIO": "io",
    "commands": "subprocess",
    "cookielib": "http.cookiejar",
    "copy_reg": "copyreg",
    "exceptions": "builtins",
    "htmlentitydefs": "html.entities",
    "httplib": "http.client",
    "imp": "importlib",
    "md5": "hashlib",
    "sets": "builtins",
    "sha": "hashlib",
    "thread": "_thread",
    "urllib2": "urllib.request",
    "urlparse": "urllib.parse",
    "xmlrpclib": "xmlrpc.client",
}

_HOMES = {
    "arrays": "numpy PIL PIL.Image pylab",
    "binary": "array base64 binascii hashlib marshal md5 sha struct zlib",
    "containers": "collections heapq itertools operator sets types UserDict",
    "interpreter": "ast contextlib imp importlib inspect multiprocessing sys unittest",
    "libraries": "cv2 jieba jieba.posseg pandas six six.moves yaml",
    "numbers": "fractions math random time",
    "pickles": "cPickle pickle",
    "patterns": "re",
    "streams": "argparse bz2 cStringIO fileinput gzip io logging StringIO tempfile",
    "system": "commands glob os os.path subprocess urllib urllib2",
    "text": "codecs ConfigParser json string",
}

# Module name: "file:function".
ADAPTERS = {
    name: f"{home}:adapt_{name.lower().replace('.', '_')}"
    for home, names in _HOMES.items()
    for name in names.split()
}
