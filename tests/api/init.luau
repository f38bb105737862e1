--!strict
-- The tests in this folder are of the host's API, so their plugin does nothing.

return { apply = function() end }
