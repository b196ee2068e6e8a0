(class name: (_) @name) @class
(module name: (_) @name) @class

(method name: (_) @name) @function
(singleton_method name: (_) @name) @method
(alias name: (identifier) @name) @function

(assignment left: [(constant) (global_variable)] @name) @variable
