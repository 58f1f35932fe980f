--[[ FIPA messages. A commander proposes "Return to Base" to those whom a storm has caught, and
they answer in the same conversation. A proposal lies in its receiver's inbox for one cycle.
]]

local events = require 'system.events'

local post = {}

function post.start(colony)
  colony.conversations = 0
end

-- Returns those in a storm who have not been told of it since they entered the wasteland.
function post.unwarned(colony)
  local found = {}
  if colony.stormLeft > 0 then
    for _, colonist in ipairs(colony.living) do
      if colonist.zone == 'wasteland' and colonist.warnedOf ~= colony.totals.storms then
        found[#found + 1] = colonist
      end
    end
  end
  return found
end

local function record(performative, sender, receivers, conversation)
  events:add('message', 'dict', 'performative', performative, 'sender', sender.identity,
    'receivers', table.concat(receivers, ','), 'protocol', 'fipa-propose',
    'conversation_id', conversation, 'content', 'Return to Base')
end

local function answer(colony, colonist, accepts)
  local proposal = colonist.inbox
  record(accepts and 'accept-proposal' or 'reject-proposal', colonist,
    {proposal.sender.identity}, proposal.conversation)
  colony:count('answers')
  local kind = accepts and 'accepted' or 'rejected'
  proposal.sender[kind] = proposal.sender[kind] + 1
end

local function propose(colony, commander)
  local receivers, identities = post.unwarned(colony), {}
  if #receivers > 0 then
    colony.conversations = colony.conversations + 1
    local proposal = {sender = commander, conversation = colony.conversations}
    proposal.cycles = colony.stormLeft - 1
    for place, receiver in ipairs(receivers) do
      receiver.inbox, receiver.warnedOf = proposal, colony.totals.storms
      identities[place] = receiver.identity
    end
    colony:count('warnings', #receivers)
    record('propose', commander, identities, proposal.conversation)
  end
end

function post.deliver(colony)
  local speech = colony.rules.speech
  for _, colonist in ipairs(colony.living) do
    colonist.accepted, colonist.rejected = 0, 0
    colonist.said = colonist.pawn:action('speech')
  end
  for _, colonist in ipairs(colony.living) do
    if colonist.inbox and (colonist.said == speech.accept or colonist.said == speech.reject) then
      answer(colony, colonist, colonist.said == speech.accept)
    end
    colonist.inbox = nil
    if colonist.zone ~= 'wasteland' then
      colonist.warnedOf = nil
    end
  end
  for _, colonist in ipairs(colony.living) do
    if colonist.said == speech.propose and colonist.role == colony.rules.role.commander then
      propose(colony, colonist)
    end
  end
end

return post
