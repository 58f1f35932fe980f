-- Publishes a list of numbers as one dmlab2d observation.

local tensor = require 'system.tensor'

local readout = {}

-- `fill(values)` writes `size` numbers into `values`. It runs only when the observation is read.
function readout.add(observations, name, size, fill)
  local values, buffer = {}, tensor.DoubleTensor(size)
  observations[#observations + 1] = {
    name = name,
    type = 'tensor.DoubleTensor',
    shape = {size},
    func = function()
      fill(values)
      buffer:val(values)
      return buffer
    end,
  }
end

return readout
